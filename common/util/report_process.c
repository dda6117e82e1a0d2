#include "common/util/report_process.h"

#include "common/util/clock.h"

#include <signal.h>
#include <spawn.h>
#include <sys/wait.h>

/* A launcher ends all ranks as soon as one fails, which is when the report is wanted most. */
#define JOB_GRACE_NS (2 * NS_PER_S)

static sigset_t awaited_signals(void)
{
    static const int endings[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM};
    struct sigaction action;
    sigset_t set;

    sigemptyset(&set);
    sigaddset(&set, SIGCHLD);
    for (size_t i = 0; i < sizeof endings / sizeof *endings; i++)
        if (sigaction(endings[i], NULL, &action) == 0 && action.sa_handler != SIG_IGN)
            sigaddset(&set, endings[i]);
    return set;
}

int report_process_run(const char *const *words, char *const *variables, bool is_job)
{
    /* Another thread may take the SIGCHLD, so the wait for it is short. */
    struct timespec patience = clock_timespec(20 * NS_PER_MS);
    sigset_t awaited = awaited_signals();
    uint64_t deadline = UINT64_MAX;
    pid_t pid;

    pthread_sigmask(SIG_BLOCK, &awaited, NULL);

    int error = posix_spawn(&pid, words[0], NULL, NULL, (char *const *)words, variables);

    while (!error && waitpid(pid, NULL, WNOHANG) == 0) {
        int number = sigtimedwait(&awaited, NULL, &patience);

        if (number > 0 && number != SIGCHLD && deadline == UINT64_MAX)
            deadline = clock_now() + (is_job && number != SIGINT ? JOB_GRACE_NS : 0);
        if (clock_now() >= deadline)
            kill(pid, SIGKILL);
    }
    return error;
}
