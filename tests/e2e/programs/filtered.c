/*
 * `filtered HOW COMMAND...` limits a command's perf events, as a container or a cluster may.
 * perf_event_open fails under `refuse` and is fatal under `kill`. Under `unprivileged`, root gets
 * only what other users do.
 */
#include <errno.h>
#include <linux/capability.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { PERFMON_CAPABILITY = 38 };

static bool filter_with(uint32_t answer)
{
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_perf_event_open, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, answer),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    struct sock_fprog filter = {sizeof rules / sizeof *rules, rules};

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
    } else if (!filter_with(strcmp(argv[1], "kill") == 0 ? SECCOMP_RET_KILL_PROCESS
                                                         : SECCOMP_RET_ERRNO | EPERM)) {
        perror("seccomp");
        return 97;
    }
    execvp(argv[2], argv + 2);
    perror(argv[2]);
    return 97;
}
