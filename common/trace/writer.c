#include "common/trace/writer.h"

#include "common/trace/codec.h"
#include "common/trace/writer_state.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>

enum { DEFAULT_RING = 1 << 22, MIN_RING = 1 << 16 };

/* Writing past RLIMIT_FSIZE would raise SIGXFSZ, so that limit counts as a size limit too. */
static uint64_t size_limit(uint64_t wanted)
{
    struct rlimit limit;
    uint64_t size = wanted ? wanted : INT64_MAX;

    return getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur < size ? limit.rlim_cur : size;
}

/* A little is left over, because a file system counts its own blocks as the file's. */
static struct trace_keeping divide(uint64_t limit, uint64_t ring_size)
{
    uint64_t pages = (limit < TRACE_MAX_AMOUNT ? limit : TRACE_MAX_AMOUNT) / TRACE_HEADER_SIZE;
    uint64_t slot = pages / 4 * TRACE_HEADER_SIZE;

    return (struct trace_keeping){(pages - pages / 32) * TRACE_HEADER_SIZE - ring_size - 2 * slot,
                                  slot};
}

/* The ring gets its disk blocks now: a store to a mapped hole on a full disk is a SIGBUS. */
static int map_file(struct trace_writer *writer, const struct trace_identity *identity,
                    uint64_t limit)
{
    size_t size = TRACE_HEADER_SIZE + writer->ring_size;
    struct trace_header first = {.identity = *identity, .progress.log_offset = size};
    int error = trace_file_write(&writer->file, &first, sizeof first, 0);

    if (!error)
        error = posix_fallocate(writer->file.fd, 0, (off_t)size);
    if (error)
        return error;

    uint8_t *base = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, writer->file.fd, 0);

    /* Some cluster file systems refuse a shared mapping. */
    writer->is_mapped = base != MAP_FAILED;
    if (!writer->is_mapped) {
        if (ftruncate(writer->file.fd, TRACE_HEADER_SIZE) != 0)
            return errno;
        base = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        if (base == MAP_FAILED)
            return errno;
        ((struct trace_header *)(void *)base)->progress.log_offset = TRACE_HEADER_SIZE;
    }
    /* Read-ahead would fill the whole ring with zeros at the first store. */
    madvise(base, size, MADV_RANDOM);
    writer->progress = &((struct trace_header *)(void *)base)->progress;
    writer->keeping = &((struct trace_header *)(void *)base)->keeping;
    writer->ring = base + TRACE_HEADER_SIZE;
    /* The digester learns of progress, and tells of its own, through the mapping. */
    if (!writer->is_mapped || limit < TRACE_MIN_KEEP)
        writer->start_digester = NULL;
    if (writer->start_digester) {
        struct trace_keeping sizes = divide(limit, writer->ring_size);

        writer->keeping->slot_size = sizes.slot_size;
        atomic_signal_fence(memory_order_seq_cst);
        writer->keeping->log_size = sizes.log_size;
        writer->max_log = UINT64_MAX;
    }
    return 0;
}

struct trace_writer *trace_writer_open(const struct trace_writer_config *config)
{
    struct trace_identity identity = config->identity;
    uint64_t limit = size_limit(config->max_size);

    if (limit < TRACE_MIN_SIZE) {
        errno = EFBIG;
        return NULL;
    }
    if (!identity.ring_size)
        identity.ring_size = DEFAULT_RING;
    while (identity.ring_size > MIN_RING && identity.ring_size > limit / 8)
        identity.ring_size /= 2;
    memcpy(identity.magic, TRACE_MAGIC, sizeof identity.magic);
    identity.version = TRACE_VERSION;
    identity.checksum = trace_identity_checksum(&identity);

    struct trace_writer *writer = malloc(sizeof *writer + CODEC_MAX_RECORD);

    if (!writer)
        return NULL;
    *writer = (struct trace_writer){
        .ring_size = identity.ring_size,
        .next_wake = BUSY_BYTES,
        .max_log = limit - TRACE_HEADER_SIZE - identity.ring_size,
        .defining.head = UINT64_MAX,
        .drainer = {writer_drain_tick, writer_drain_last, writer, DRAIN_PERIOD_NS},
        .has_drainer = !config->manual_drain,
        .epoch_ns = config->epoch_ns,
        .on_stop = config->on_stop,
        .start_digester = config->start_digester,
        .spare = (uint8_t *)(writer + 1),
    };

    int error = trace_file_create(&writer->file, config->folder, config->stem);

    if (!error)
        error = map_file(writer, &identity, limit);
    if (!error) {
        writer->progress->alive_ns = writer_elapsed(writer);
        writer_publish_progress(writer);
        if (config->manual_drain || worker_start(&writer->drainer, "cuprof-drain"))
            return writer;
        error = EAGAIN;
    }
    if (writer->file.fd >= 0)
        unlink(writer->file.path);
    trace_writer_free(writer);
    errno = error;
    return NULL;
}

struct trace_progress *trace_writer_progress(struct trace_writer *writer)
{
    return writer->progress;
}

const char *trace_writer_path(const struct trace_writer *writer)
{
    return writer->file.path;
}

bool trace_writer_is_mapped(const struct trace_writer *writer)
{
    return writer->is_mapped;
}

void trace_writer_finish(struct trace_writer *writer, int exit_status)
{
    writer->is_closed = true;
    /* A thread that is stuck in a commit may yet go on, and would get SIGBUS from a cut file. */
    if (writer_take_ring(writer)) {
        writer->may_shrink = true;
        lock_release(&writer->lock);
    }
    /* If the disk hangs, the ring still holds everything that the log lacks. */
    bool owns_file = !writer->has_drainer || worker_stop(&writer->drainer, DISK_PATIENCE_NS);

    if (!writer->has_drainer)
        writer_drain_last(writer);
    writer->progress->alive_ns = writer_elapsed(writer);
    /* In this order: to a reader, an ending in an unfinished trace means that the process died. */
    writer->progress->finished = 1;
    writer->progress->ending_code = (uint64_t)exit_status & 0xff;
    writer->progress->ending = ENDING_EXIT;
    if (owns_file) {
        writer_publish_progress(writer);
        trace_file_restore(&writer->file);
    }
}

void trace_writer_detach(struct trace_writer *writer)
{
    writer->is_closed = true;
    (void)mmap(writer->ring - TRACE_HEADER_SIZE, TRACE_HEADER_SIZE + writer->ring_size,
               PROT_READ | PROT_WRITE, MAP_FIXED | MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1,
               0);
    lock_reopen_after_fork(&writer->lock);
}

void trace_writer_free(struct trace_writer *writer)
{
    if (writer->ring)
        munmap(writer->ring - TRACE_HEADER_SIZE, TRACE_HEADER_SIZE + writer->ring_size);
    trace_file_close(&writer->file);
    free(writer);
}
