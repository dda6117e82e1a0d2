/*
 * `filtered HOW COMMAND...` limits a command's system calls, as a container or a cluster may. HOW
 * is as for filter_of, or `unprivileged`, under which root gets only the perf events that other
 * users do.
 */
#include "tests/e2e/programs/filter.h"

#include <linux/capability.h>
#include <stdbool.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <unistd.h>

enum { PERFMON_CAPABILITY = 38 };

static bool filter_with(const char *how)
{
    struct sock_fprog filter = filter_of(how);

    return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
           prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) == 0;
}

int main(int argc, char **argv)
{
    if (argc < 3)
        return 98;
    if (strcmp(argv[1], "unprivileged") == 0) {
        /* These fail for a user who never had them. */
        prctl(PR_CAPBSET_DROP, CAP_SYS_ADMIN);
        prctl(PR_CAPBSET_DROP, PERFMON_CAPABILITY);
    } else if (!filter_with(argv[1])) {
        perror("seccomp");
        return 97;
    }
    execvp(argv[2], argv + 2);
    perror(argv[2]);
    return 97;
}
