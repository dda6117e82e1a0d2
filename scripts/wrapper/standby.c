/*
 * A wrapper that is killed cannot tell the other ranks, and each of them would leave the report to
 * it. So a sleeping process outlives it, and ends the run in its place.
 */
#include "scripts/wrapper/wrapper.h"

#include <dirent.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

/* The launcher learns that a rank has gone when its pipes and sockets close. */
static void close_all_but_stderr(void)
{
    DIR *open_files = opendir("/proc/self/fd");

    for (struct dirent *entry; open_files && (entry = readdir(open_files));) {
        int fd = (int)strtol(entry->d_name, NULL, 10);

        if (entry->d_name[0] != '.' && fd != STDERR_FILENO && fd != dirfd(open_files))
            close(fd);
    }
    if (open_files)
        closedir(open_files);
}

static noreturn void stand_by(struct wrapped_run *run, pid_t wrapper, const pid_t *program)
{
    /* The program dies with its wrapper, by the same signal. */
    const int status = W_EXITCODE(0, SIGKILL);
    sigset_t all;

    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, NULL);
    setpgid(0, 0);
    close_all_but_stderr();
    prctl(PR_SET_NAME, "cuprof-standby");
    prctl(PR_SET_PDEATHSIG, SIGUSR1);
    while (getppid() == wrapper)
        sigwaitinfo(&all, NULL);
    if (ending_note(run, *program, status))
        ending_report(run, status);
    _exit(0);
}

struct standby standby_start(struct wrapped_run *run)
{
    pid_t *program =
        mmap(NULL, sizeof *program, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    pid_t wrapper = getpid(), pid = program == MAP_FAILED ? -1 : fork();

    if (pid == 0)
        stand_by(run, wrapper, program);
    return pid > 0 ? (struct standby){pid, program} : (struct standby){0};
}

void standby_dismiss(const struct standby *standby)
{
    if (standby->pid && kill(standby->pid, SIGKILL) == 0)
        waitpid(standby->pid, NULL, 0);
}
