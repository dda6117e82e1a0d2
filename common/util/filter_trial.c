#include "common/util/filter_trial.h"

#include <errno.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

/* Shared with the child. */
struct trial {
    volatile size_t next;
    volatile syscall_set survived;
};

static void try_calls(struct trial *trial)
{
    /* A limit of 1 stops a core dump to a pipe too, and with SIGSYS blocked no handler runs. */
    const struct rlimit no_dump = {1, 1};
    sigset_t all;

    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, NULL);
    setrlimit(RLIMIT_CORE, &no_dump);
    if (trial->survived & 1)
        prctl(PR_SET_DUMPABLE, 0, 0, 0, 0);
    for (; trial->next < TRIED_CALLS; trial->next++) {
        const struct filter_call *call = &filter_calls[trial->next];

        syscall(call->number, call->first_argument, 0L, 0L, 0L, 0L, 0L);
        trial->survived |= (syscall_set)1 << trial->next;
    }
}

/* The child has no exit signal and runs no fork handler, so the program never learns of it. */
syscall_set filter_trial_fatal(void)
{
    const syscall_set tried = ((syscall_set)1 << TRIED_CALLS) - 1;
    struct trial *trial =
        mmap(NULL, sizeof *trial, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);

    if (trial == MAP_FAILED)
        return tried;
    for (; trial->next < TRIED_CALLS; trial->next++) {
        pid_t child = (pid_t)syscall(SYS_clone, 0L, 0L, 0L, 0L, 0L);

        if (child < 0)
            break;
        if (child == 0) {
            try_calls(trial);
            syscall(SYS_exit_group, 0);
        }
        while (waitpid(child, NULL, (int)__WCLONE) < 0 && errno == EINTR)
            continue;
    }

    syscall_set fatal = tried & ~trial->survived;

    munmap(trial, sizeof *trial);
    return fatal;
}
