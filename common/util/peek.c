#include "common/util/peek.h"

#include "common/util/filters.h"

#include <fcntl.h>
#include <limits.h>
#include <unistd.h>

/* The calls are raw: the C library's are cancellation points, and sanitizers check their memory. */

bool peek_open(struct peek_pipe *pipe)
{
    return filters_allow(SYS_pipe2) && filters_allow(SYS_writev) &&
           pipe2(pipe->ends, O_CLOEXEC | O_NONBLOCK) == 0;
}

void peek_close(const struct peek_pipe *pipe)
{
    syscall(SYS_close, pipe->ends[0]);
    syscall(SYS_close, pipe->ends[1]);
}

/* A user with many pipes gets ones that hold no more than PIPE_BUF. */
bool peek_through(const struct peek_pipe *pipe, void *out, const struct iovec *places, size_t count)
{
    while (count) {
        size_t taken = 1, size = places[0].iov_len;

        while (taken < count && size + places[taken].iov_len <= PIPE_BUF)
            size += places[taken++].iov_len;

        /* The read is made after a failure too, which can leave an empty buffer in the pipe. */
        long written = syscall(SYS_writev, pipe->ends[1], places, taken);

        if (syscall(SYS_read, pipe->ends[0], out, size) != (long)size || written != (long)size)
            return false;
        out = (char *)out + size;
        places += taken;
        count -= taken;
    }
    return true;
}

bool peek_places(void *out, const struct iovec *places, size_t count)
{
    struct peek_pipe pipe;

    if (!peek_open(&pipe))
        return false;

    bool is_whole = peek_through(&pipe, out, places, count);

    peek_close(&pipe);
    return is_whole;
}
