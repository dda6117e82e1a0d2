/*
 * Reads this process's memory where it may have been unmapped meanwhile, by passing it through a
 * pipe. Unlike process_vm_readv, that needs no right, and no sandbox takes it for an attack.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <sys/uio.h>

/* One thread at a time. */
struct peek_pipe {
    int ends[2];
};

bool peek_open(struct peek_pipe *pipe);
void peek_close(const struct peek_pipe *pipe);

/* Fills `out` from each place in turn, unless one cannot be read. None is over PIPE_BUF bytes. */
bool peek_through(const struct peek_pipe *pipe, void *out, const struct iovec *places,
                  size_t count);

/* The same with a pipe for just this call, since the program may close any descriptor. Any thread.
 */
bool peek_places(void *out, const struct iovec *places, size_t count);
