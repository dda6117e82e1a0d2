/* Reads this process's memory where it may have been unmapped meanwhile. Safe in a signal handler.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

/* Fills `out` from each place in turn, and returns how many bytes could be read. */
static inline size_t peek_places(void *out, size_t size, const struct iovec *places, size_t count)
{
    /* By thread id, since the process's own stops working once its first thread has ended. */
    ssize_t got = process_vm_readv((pid_t)syscall(SYS_gettid), &(struct iovec){out, size}, 1,
                                   places, count, 0);

    return got < 0 ? 0 : (size_t)got;
}

static inline size_t peek(void *out, uintptr_t address, size_t size)
{
    return peek_places(out, size, &(struct iovec){(void *)address, size}, 1);
}
