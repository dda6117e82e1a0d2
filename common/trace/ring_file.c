#include "common/trace/ring_file.h"

#include "common/trace/file.h"

#include <errno.h>
#include <limits.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <unistd.h>

#define RING_SUFFIX ".ring"

bool ring_file_name(const char *trace_path, char path[PATH_MAX])
{
    const char *slash = strrchr(trace_path, '/'), *name = slash ? slash + 1 : trace_path;

    if (strlen(trace_path) + sizeof "." RING_SUFFIX > PATH_MAX)
        return false;

    char *end = mempcpy(path, trace_path, (size_t)(name - trace_path));

    stpcpy(stpcpy(stpcpy(end, "."), name), RING_SUFFIX);
    return true;
}

/* The ring gets its disk blocks now: a store to a mapped hole on a full disk is a SIGBUS. */
struct trace_header *ring_file_map(const char *path, size_t size)
{
    void *base = MAP_FAILED;

    /* The trace's name is new, so a ring file of that name has lost its own trace. */
    unlink(path);

    int fd = open(path, O_RDWR | O_CREAT | O_EXCL | O_NOFOLLOW | O_CLOEXEC, 0444);

    if (fd < 0)
        return NULL;
    /* The mapping keeps the lock until the process ends or calls exec. */
    flock(fd, LOCK_EX | LOCK_NB);
    if (posix_fallocate(fd, 0, (off_t)size) == 0)
        base = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    close(fd);
    if (base != MAP_FAILED)
        return base;
    unlink(path);
    return NULL;
}

int ring_file_open(int trace_fd)
{
    char trace_path[PATH_MAX], path[PATH_MAX];

    if (!trace_path_of(trace_fd, trace_path) || !ring_file_name(trace_path, path))
        return -1;
    return open(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
}

bool ring_file_is_ahead(const struct trace_header *ring, const struct trace_header *trace)
{
    return ring->identity.checksum == trace->identity.checksum &&
           (ring->progress.head > trace->progress.head || trace->progress.ending == ENDING_UNKNOWN);
}

struct trace_progress ring_file_progress(const struct trace_header *mapped)
{
    const _Atomic uint64_t *words = (const void *)&mapped->progress;
    union {
        struct trace_progress progress;
        uint64_t words[sizeof(struct trace_progress) / sizeof(uint64_t)];
    } copy;

    for (size_t i = 0; i < sizeof copy.words / sizeof *copy.words; i++)
        copy.words[i] = words[i];
    return copy.progress;
}

static int put(int fd, const void *bytes, uint64_t size, uint64_t offset)
{
    ssize_t written = size ? pwrite(fd, bytes, size, (off_t)offset) : 0;

    return written < 0 ? errno : (uint64_t)written < size ? ENOSPC : 0;
}

/* The identity too, since the file may have been emptied. */
static int put_header(int fd, const struct trace_identity *identity,
                      const struct trace_progress *progress)
{
    int error = put(fd, "", 1, TRACE_HEADER_SIZE - 1);

    if (!error)
        error = put(fd, identity, sizeof *identity, 0);
    return error ? error
                 : put(fd, progress, sizeof *progress, offsetof(struct trace_header, progress));
}

int ring_file_copy_out(int trace_fd, const struct trace_header *mapped)
{
    const uint8_t *ring = (const uint8_t *)mapped + TRACE_HEADER_SIZE;
    struct trace_progress progress = ring_file_progress(mapped);
    uint64_t size = mapped->identity.ring_size, head = progress.head;
    /* If the ring never wrapped it holds the whole log, and the file can end there. */
    bool is_whole = head <= size;
    uint64_t from = is_whole ? 0 : progress.tail, offset = from % size;
    uint64_t first = head - from < size - offset ? head - from : size - offset;
    int error = put(trace_fd, ring + offset, first, TRACE_HEADER_SIZE + offset);

    if (!error)
        error = put(trace_fd, ring, head - from - first, TRACE_HEADER_SIZE);
    if (is_whole) {
        progress.log_offset = TRACE_HEADER_SIZE;
        progress.tail = head;
    }
    if (!error)
        error = put_header(trace_fd, &mapped->identity, &progress);
    if (!error && is_whole && ftruncate(trace_fd, (off_t)(TRACE_HEADER_SIZE + head)) != 0)
        return errno;
    return error;
}
