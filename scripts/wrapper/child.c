/* Starting the program and standing in for it: its signals, its terminal and its exit status. */
#include "scripts/wrapper/wrapper.h"

#include "common/util/clock.h"
#include "common/util/filters.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>

static noreturn void become_program(const struct wrapped_run *run, const char *library,
                                    pid_t wrapper)
{
    /* SIGKILL cannot be forwarded, and would have ended the program. */
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != wrapper)
        raise(SIGKILL);
    filters_try();
    preload_export(library);
    set_variable("CUPROF_OUTPUT", run->folder);
    set_variable(VARIABLE_RUN, run->id);
    set_variable(VARIABLE_STARTED,
                 text_of("%d:%llu", (int)getpid(), (unsigned long long)clock_now()));
    execvp(run->command[0], run->command);

    int error = errno;
    bool is_here = !strchr(run->command[0], '/') && access(run->command[0], X_OK) == 0;

    fail(error == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN, "cannot run %s: %s%s", run->command[0],
         strerror(error),
         error == ENOENT && is_here ? " (it is in this folder: put ./ first)" : "");
}

/*
 * A signal sent to the whole process group, as by a terminal, `timeout` or mpirun, reaches the
 * program by itself; one sent to us alone must be passed on. They look alike on arrival, so a
 * second, idle member of the group is asked whether it got the signal too.
 */
struct witness {
    pid_t pid;
    int ask, answer;
};

static noreturn void be_witness(int ask, int answer)
{
    unsigned char number;

    prctl(PR_SET_NAME, "signal-witness");
    while (read(ask, &number, 1) == 1) {
        struct timespec patience = clock_timespec(20 * NS_PER_MS);
        sigset_t one;

        sigemptyset(&one);
        sigaddset(&one, number);
        number = sigtimedwait(&one, NULL, &patience) > 0;
        if (write(answer, &number, 1) != 1)
            break;
    }
    _exit(0);
}

static struct witness witness_start(int go_ahead)
{
    int ask[2], answer[2];

    if (pipe2(ask, O_CLOEXEC) != 0 || pipe2(answer, O_CLOEXEC) != 0)
        return (struct witness){-1, -1, -1};

    pid_t pid = fork();

    if (pid == 0) {
        close(go_ahead);
        close(ask[1]);
        for (int fd = 0; fd <= STDERR_FILENO; fd++)
            if (fd != ask[0] && fd != answer[1])
                close(fd);
        be_witness(ask[0], answer[1]);
    }
    close(ask[0]);
    close(answer[1]);
    return (struct witness){pid, ask[1], answer[0]};
}

static bool reached_group(const struct witness *witness, int signal_number)
{
    unsigned char byte = (unsigned char)signal_number;

    return witness->pid > 0 && write(witness->ask, &byte, 1) == 1 &&
           read(witness->answer, &byte, 1) == 1 && byte;
}

/* What the program sends to its parent is meant for ours: sent back, it could end the program. */
static void pass_on(const siginfo_t *info, pid_t child)
{
    pid_t target = info->si_code <= 0 && info->si_pid == child ? getppid() : child;

    /* Across a PID namespace our parent is 0, which to kill() means the whole group. */
    if (target > 0 && info->si_code == SI_QUEUE)
        sigqueue(target, info->si_signo, info->si_value);
    else if (target > 0)
        kill(target, info->si_signo);
}

/* The program starts once `go_ahead` is closed: a signal that the witness missed would come twice.
 */
static int supervise(pid_t child, const sigset_t *watched, int go_ahead)
{
    struct witness witness = witness_start(go_ahead);
    siginfo_t info;
    int status = 0;

    close(go_ahead);
    for (;;) {
        pid_t changed = waitpid(child, &status, WNOHANG);

        if (changed == child || (changed < 0 && errno != EINTR))
            break;
        if (sigwaitinfo(watched, &info) < 0 || (info.si_signo == SIGCHLD && info.si_code > 0) ||
            info.si_pid == getpid())
            continue;
        if (!reached_group(&witness, info.si_signo) || getpgid(child) != getpgrp())
            pass_on(&info, child);
    }
    /* What is still pending was meant for the program, and must not cut the report short. */
    while (sigtimedwait(watched, NULL, &(struct timespec){0}) > 0)
        continue;
    close(witness.ask);
    close(witness.answer);
    if (witness.pid > 0)
        waitpid(witness.pid, NULL, 0);
    return status;
}

int child_run(const struct wrapped_run *run, pid_t *program)
{
    char *library = preload_find_library();
    struct sigaction inherited;
    sigset_t watched, saved;
    pid_t wrapper = getpid();
    int go_ahead[2];

    /* The stop signals keep their usual effect, so that job control sees us stop too. */
    sigfillset(&watched);
    sigdelset(&watched, SIGTSTP);
    sigdelset(&watched, SIGTTIN);
    sigdelset(&watched, SIGTTOU);
    sigprocmask(SIG_BLOCK, &watched, &saved);
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, &inherited);

    pid_t pid = pipe2(go_ahead, O_CLOEXEC) == 0 ? fork() : -1;

    if (pid < 0)
        fail(EXIT_OWN_FAILURE, "cannot start a process: %s", strerror(errno));
    if (pid == 0) {
        char none;

        close(go_ahead[1]);
        while (read(go_ahead[0], &none, 1) < 0 && errno == EINTR)
            continue;
        sigaction(SIGCHLD, &inherited, NULL);
        sigprocmask(SIG_SETMASK, &saved, NULL);
        become_program(run, library, wrapper);
    }
    free(library);
    close(go_ahead[0]);
    *program = pid;
    return supervise(pid, &watched, go_ahead[1]);
}

void child_end_like(int status)
{
    if (WIFSIGNALED(status)) {
        sigset_t one;

        /* Our core would overwrite the program's. */
        setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
        prctl(PR_SET_DUMPABLE, 0);
        signal(WTERMSIG(status), SIG_DFL);
        sigemptyset(&one);
        sigaddset(&one, WTERMSIG(status));
        sigprocmask(SIG_UNBLOCK, &one, NULL);
        raise(WTERMSIG(status));
    }
    _exit(WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status));
}
