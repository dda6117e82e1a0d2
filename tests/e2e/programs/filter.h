/* A seccomp filter that gives one answer to some calls, and allows the rest. */
#pragma once

#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>

#ifndef SYS_close_range
#define SYS_close_range 436
#endif

#define FILTER_CALL(name)                                                                          \
    {                                                                                              \
#name, SYS_##name                                                                          \
    }

static const struct {
    const char *name;
    uint32_t number;
} filter_names[] = {
    FILTER_CALL(perf_event_open), FILTER_CALL(process_vm_readv),
    FILTER_CALL(close_range),     FILTER_CALL(timer_create),
    FILTER_CALL(timer_settime),   FILTER_CALL(timer_delete),
    FILTER_CALL(unshare),         FILTER_CALL(sched_getaffinity),
    FILTER_CALL(sigaltstack),     FILTER_CALL(tgkill),
    FILTER_CALL(uname),           FILTER_CALL(fallocate),
    FILTER_CALL(flock),           FILTER_CALL(sendfile),
    FILTER_CALL(fstatfs),         FILTER_CALL(writev),
    FILTER_CALL(rt_sigreturn),    FILTER_CALL(ioctl),
};

enum { FILTER_NAMES = sizeof filter_names / sizeof *filter_names };

/* `how` is `kill`, `trap` or `refuse`, and then the calls' names. Perf events are always among
 * them. */
static inline struct sock_fprog filter_of(const char *how)
{
    static struct sock_filter rules[2 * FILTER_NAMES + 2];
    uint32_t answer = strstr(how, "refuse") ? SECCOMP_RET_ERRNO | EPERM
                      : strstr(how, "trap") ? SECCOMP_RET_TRAP
                                            : SECCOMP_RET_KILL_PROCESS;
    unsigned short count = 0;

    rules[count++] =
        (struct sock_filter)BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr));
    for (size_t i = 0; i < FILTER_NAMES; i++) {
        if (i && !strstr(how, filter_names[i].name))
            continue;
        rules[count++] =
            (struct sock_filter)BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, filter_names[i].number, 0, 1);
        rules[count++] = (struct sock_filter)BPF_STMT(BPF_RET | BPF_K, answer);
    }
    rules[count++] = (struct sock_filter)BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW);
    return (struct sock_fprog){count, rules};
}
