/* Whether memory can be read at this moment. It needs no descriptor, and is safe in a signal
 * handler. */
#pragma once

#include <errno.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/syscall.h>
#include <unistd.h>

/* The kernel copies the signal set in before it looks at `how`, so the error tells the answer. */
static inline bool readable_at(uintptr_t address)
{
    enum { BAD_HOW = -1, KERNEL_SIGSET_SIZE = 8 };
    uintptr_t aligned = address & ~(uintptr_t)(KERNEL_SIGSET_SIZE - 1);

    return aligned && syscall(SYS_rt_sigprocmask, BAD_HOW, aligned, NULL, KERNEL_SIGSET_SIZE) < 0 &&
           errno == EINVAL;
}
