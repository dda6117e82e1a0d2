/*
 * Calls by which a program makes it unsafe to sample: a seccomp filter, or a small signal stack.
 * cuprof must act before they take effect.
 */
#include "collector/host/sampler.h"
#include "collector/nvml/gauges.h"
#include "collector/recording/recorder.h"
#include "common/util/filter_rules.h"
#include "common/util/filters.h"
#include "common/util/readable.h"
#include "common/util/worker.h"
#include "preload/driver/real_dlsym.h"

#include <dlfcn.h>
#include <linux/seccomp.h>
#include <stdarg.h>

/* An allocator or a sanitizer may make these calls while it starts, when dlsym would call it back.
 */
static int plain_sigaltstack(const stack_t *stack, stack_t *former)
{
    return (int)abi_next_syscall(SYS_sigaltstack, stack, former);
}

static int (*next_sigaltstack)(const stack_t *stack, stack_t *former) = plain_sigaltstack;
static int (*next_prctl)(int option, ...);

__attribute__((constructor)) static void find_next(void)
{
    *(void **)&abi_next_syscall = real_dlsym(RTLD_NEXT, "syscall");
    *(void **)&next_sigaltstack = real_dlsym(RTLD_NEXT, "sigaltstack");
    *(void **)&next_prctl = real_dlsym(RTLD_NEXT, "prctl");
}

/* A bad address must give the program EFAULT, and libseccomp passes one to see what Linux supports.
 */
static bool is_readable(const void *start, size_t size)
{
    enum { SMALLEST_PAGE = 4096 };

    for (size_t at = 0; at < size; at += SMALLEST_PAGE)
        if (!readable_at((uintptr_t)start + at))
            return false;
    return size && readable_at((uintptr_t)start + size - 1);
}

/* Returns whether there is a filter to install. */
static bool before_filter(bool is_strict, const struct sock_fprog *filter)
{
    int saved = errno;
    bool is_valid =
        is_strict || (is_readable(filter, sizeof *filter) &&
                      is_readable(filter->filter, filter->len * sizeof *filter->filter));

    if (is_valid) {
        syscall_set fatal = is_strict ? ALL_FILTER_CALLS : filter_rules_fatal(filter);

        gauges_before_filter(fatal);
        sampler_before_filter(fatal);
    }
    errno = saved;
    return is_valid;
}

static long after_filter(bool was_valid, long result)
{
    int saved = errno;

    if (was_valid && result < 0)
        filters_take_back(worker_count());
    errno = saved;
    return result;
}

static bool before_prctl(int option, word mode, word filter)
{
    return option == PR_SET_SECCOMP &&
           (mode == SECCOMP_MODE_STRICT || mode == SECCOMP_MODE_FILTER) &&
           before_filter(mode == SECCOMP_MODE_STRICT, (const void *)filter);
}

static bool before_seccomp(unsigned operation, word flags, word filter)
{
    /* libseccomp asks for strict mode with a flag, expecting an error. */
    bool is_strict = operation == SECCOMP_SET_MODE_STRICT && !flags && !filter;

    return (is_strict || operation == SECCOMP_SET_MODE_FILTER) &&
           before_filter(is_strict, (const void *)filter);
}

EXPORT int prctl(int option, ...)
{
    word w[4];
    va_list arguments;

    va_start(arguments, option);
    for (size_t i = 0; i < sizeof w / sizeof *w; i++)
        w[i] = va_arg(arguments, word);
    va_end(arguments);

    bool is_filter = before_prctl(option, w[0], w[1]);

    return (int)after_filter(
        is_filter, next_prctl ? next_prctl(option, w[0], w[1], w[2], w[3])
                              : abi_next_syscall(SYS_prctl, option, w[0], w[1], w[2], w[3]));
}

EXPORT int sigaltstack(const stack_t *restrict ss, stack_t *restrict oss)
{
    return sampler_change_signal_stack(ss, oss, next_sigaltstack);
}

long abi_confining_syscall(long number, word w0, word w1, word w2, word w3, word w4)
{
    if (number == SYS_unshare)
        return unshare((int)w0);
    if (number == SYS_setns)
        return setns((int)w0, (int)w1);
    if (number == SYS_sigaltstack)
        return sampler_change_signal_stack((const stack_t *)w0, (stack_t *)w1, plain_sigaltstack);

    bool is_filter = number == SYS_prctl ? before_prctl((int)w0, w1, w2)
                                         : before_seccomp((unsigned)w0, (unsigned)w1, w2);

    return after_filter(is_filter, abi_next_syscall(number, w0, w1, w2, w3, w4));
}
