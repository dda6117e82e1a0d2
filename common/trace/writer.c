#include "common/trace/writer.h"

#include "common/trace/codec.h"
#include "common/trace/ring_file.h"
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

static void size_ring(struct trace_writer *writer, struct trace_identity *identity)
{
    uint64_t most = writer->most_size / 8;
    uint64_t share = writer->minds_disk ? writer_disk_share(writer, identity->ranks) / 4 : most;

    if (!identity->ring_size)
        identity->ring_size = DEFAULT_RING;
    while (identity->ring_size > MIN_RING &&
           (identity->ring_size > most || identity->ring_size > share))
        identity->ring_size /= 2;
    writer->ring_size = identity->ring_size;
    writer->max_log = writer->most_size - TRACE_HEADER_SIZE - writer->ring_size;
}

static int map_ring(struct trace_writer *writer, const struct trace_identity *identity)
{
    size_t size = TRACE_HEADER_SIZE + writer->ring_size;
    struct trace_header *header = ring_file_name(writer->file.path, writer->ring_path)
                                      ? ring_file_map(writer->ring_path, size)
                                      : NULL;

    /* Some cluster file systems refuse a shared mapping. */
    writer->is_mapped = header != NULL;
    if (!header)
        header = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (header == MAP_FAILED)
        return errno;
    /* Read-ahead would fill the whole ring with zeros at the first store. */
    madvise(header, size, MADV_RANDOM);
    header->identity = *identity;
    header->progress.log_offset = size;
    header->progress.alive_ns = writer_elapsed(writer);
    writer->header = header;
    writer->progress = &header->progress;
    writer->ring = (uint8_t *)header + TRACE_HEADER_SIZE;
    return 0;
}

static int begin_trace(struct trace_writer *writer, struct trace_identity identity)
{
    size_ring(writer, &identity);
    memcpy(identity.magic, TRACE_MAGIC, sizeof identity.magic);
    identity.version = TRACE_VERSION;
    identity.checksum = trace_identity_checksum(&identity);

    int error = map_ring(writer, &identity);

    if (!error)
        error = trace_file_write(&writer->file, writer->header, TRACE_HEADER_SIZE, 0);
    writer->least_size = TRACE_HEADER_SIZE;
    if (!error)
        writer_publish_progress(writer);
    if (!error && writer->start_digester && !writer->minds_disk)
        writer_fold_within_limit(writer);
    return error;
}

struct trace_writer *trace_writer_open(const struct trace_writer_config *config)
{
    uint64_t limit = size_limit(config->max_size);

    if (limit < TRACE_MIN_SIZE) {
        errno = EFBIG;
        return NULL;
    }

    struct trace_writer *writer = malloc(sizeof *writer + CODEC_MAX_RECORD);

    if (!writer)
        return NULL;
    *writer = (struct trace_writer){
        .next_wake = BUSY_BYTES,
        .most_size = limit,
        .defining.head = UINT64_MAX,
        .drainer = {writer_drain_tick, writer_drain_last, writer, DRAIN_PERIOD_NS},
        .has_drainer = !config->manual_drain,
        .epoch_ns = config->epoch_ns,
        .on_stop = config->on_stop,
        .start_digester = limit < TRACE_MIN_KEEP ? NULL : config->start_digester,
        .minds_disk = config->minds_disk,
        .spare = (uint8_t *)(writer + 1),
    };

    int error = trace_file_create(&writer->file, config->folder, config->stem);

    if (!error)
        error = begin_trace(writer, config->identity);
    if (!error) {
        if (config->manual_drain || worker_start(&writer->drainer, "cuprof-drain"))
            return writer;
        error = EAGAIN;
    }
    if (writer->file.fd >= 0)
        unlink(writer->file.path);
    if (writer->is_mapped)
        unlink(writer->ring_path);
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
    if (atomic_exchange(&writer->is_closed, true))
        return;
    /* This waits for a commit that is under way. */
    if (writer_take_ring(writer))
        lock_release(&writer->lock);
    writer->exit_status = exit_status;
    /* If the disk hangs, the ring still holds everything that the log lacks. */
    if (!writer->has_drainer)
        writer_drain_last(writer);
    else if (!worker_stop(&writer->drainer, DISK_PATIENCE_NS))
        writer_note_exit(writer);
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
