#include "common/trace/writer.h"

#include "common/arch/arch.h"
#include "common/trace/codec.h"
#include "common/trace/file.h"
#include "common/trace/schema.h"
#include "common/util/clock.h"
#include "common/util/latch.h"
#include "common/util/worker.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>

enum { DEFAULT_RING = 1 << 22, MIN_RING = 1 << 16, BUSY_BYTES = 1 << 14, FETCH_AHEAD = 512 };

#define DRAIN_PERIOD_NS (100 * NS_PER_MS)
/* How long a thread waits for a slow disk before it starts to drop records. */
#define FULL_PATIENCE_NS (250 * NS_PER_MS)

struct trace_writer {
    /* Held while a record is copied in. The head moves last, so the ring never has a hole. */
    struct latch lock;
    struct trace_progress *progress;
    uint8_t *ring;
    uint64_t ring_size;
    uint64_t max_log;
    uint64_t next_wake;       /* the head at which the drain is next woken early */
    uint64_t unreported_loss; /* not yet in a loss record; while nonzero, nobody waits */
    bool closed;

    pthread_mutex_t drain_lock;
    struct worker drainer;
    bool is_populated;
    struct trace_file file;
    uint64_t epoch_ns;
    void (*on_stop)(int error);
    uint8_t *spare; /* for a record that crosses the end of the ring, under `lock` */
};

static uint64_t elapsed(const struct trace_writer *writer)
{
    return since(writer->epoch_ns, clock_now());
}

static void stop(struct trace_writer *writer, enum trace_stop reason, int error)
{
    uint64_t expected = STOP_NONE;

    if (!atomic_compare_exchange_strong(&writer->progress->stopped, &expected, reason))
        return;
    writer->progress->stopped_ns = elapsed(writer);
    if (writer->on_stop)
        writer->on_stop(error);
}

static size_t encode_across_end(struct trace_writer *writer, const struct record *record,
                                size_t offset)
{
    size_t size = codec_encode(record, writer->spare), room = writer->ring_size - offset;
    size_t first = size < room ? size : room;

    memcpy(writer->ring + offset, writer->spare, first);
    memcpy(writer->ring, writer->spare + first, size - first);
    return size;
}

static void commit(struct trace_writer *writer, const struct record *record)
{
    uint64_t head = atomic_load_explicit(&writer->progress->head, memory_order_relaxed);
    size_t offset = head & (writer->ring_size - 1);

    head += offset + codec_bound(record) <= writer->ring_size
                ? codec_encode(record, writer->ring + offset)
                : encode_across_end(writer, record, offset);
    atomic_store_explicit(&writer->progress->head, head, memory_order_release);
    arch_prefetch_for_writing(writer->ring + ((head + FETCH_AHEAD) & (writer->ring_size - 1)));
    if (head >= writer->next_wake) {
        writer->next_wake = head + writer->ring_size / 4;
        worker_wake(&writer->drainer);
    }
}

/* Events leave an eighth of the ring to definitions, and every record leaves room for a loss. */
static bool has_room(struct trace_writer *writer, uint32_t type, size_t size)
{
    uint64_t head = atomic_load_explicit(&writer->progress->head, memory_order_relaxed);
    uint64_t tail = atomic_load_explicit(&writer->progress->tail, memory_order_acquire);
    uint64_t room = writer->ring_size - (record_is_event(type) ? writer->ring_size / 8 : 0);

    size += CODEC_MAX_PREFIX;
    if (head + size > writer->max_log)
        stop(writer, STOP_SIZE_LIMIT, 0);
    return head - tail + size <= room && writer->progress->stopped == STOP_NONE;
}

static bool wait_for_room(struct trace_writer *writer, uint32_t type, size_t size)
{
    uint64_t deadline = 0;

    while (!writer->closed && !has_room(writer, type, size)) {
        if (writer->unreported_loss || writer->progress->stopped || !writer->drainer.running)
            return false;
        if (!deadline) {
            deadline = clock_now() + FULL_PATIENCE_NS;
            worker_wake(&writer->drainer);
        } else if (clock_now() > deadline) {
            return false;
        }
        latch_release(&writer->lock);
        clock_sleep(100 * NS_PER_US);
        latch_take(&writer->lock);
    }
    return !writer->closed;
}

static void report_loss(struct trace_writer *writer)
{
    commit(writer, &(struct record){RECORD_LOSS, .loss = {.time = elapsed(writer),
                                                          .count = writer->unreported_loss}});
    writer->unreported_loss = 0;
}

bool trace_writer_write(struct trace_writer *writer, const struct record *record)
{
    bool is_event = record_is_event(record->type);

    latch_take(&writer->lock);

    bool stored = wait_for_room(writer, record->type, codec_bound(record));

    if (stored) {
        if (writer->unreported_loss && is_event)
            report_loss(writer);
        commit(writer, record);
    } else if (is_event && !writer->closed) {
        writer->progress->lost[record_schemas[record->type].loss]++;
        writer->unreported_loss++;
    }
    latch_release(&writer->lock);
    return stored;
}

/* The tail moves after the write, so a kill in between only leaves the same bytes in both places.
 */
void trace_writer_drain(struct trace_writer *writer)
{
    struct trace_progress *progress = writer->progress;

    pthread_mutex_lock(&writer->drain_lock);
    for (uint64_t head = progress->head, tail = progress->tail; tail < head;) {
        uint64_t offset = tail & (writer->ring_size - 1);
        uint64_t size = head - tail;

        if (size > writer->ring_size - offset)
            size = writer->ring_size - offset;

        int error = trace_file_write(&writer->file, writer->ring + offset, size,
                                     progress->log_offset + tail);

        if (error) {
            stop(writer, STOP_WRITE_FAILED, error);
            break;
        }
        progress->tail = tail += size;
    }
    progress->alive_ns = elapsed(writer);
    pthread_mutex_unlock(&writer->drain_lock);
}

/* Once a program proves busy, this thread takes the ring's page faults for it. */
static void populate(struct trace_writer *writer)
{
#ifdef MADV_POPULATE_WRITE
    madvise(writer->ring, writer->ring_size, MADV_POPULATE_WRITE);
#endif
    writer->is_populated = true;
}

static void drain_tick(void *argument)
{
    struct trace_writer *writer = argument;

    if (!writer->is_populated && writer->progress->head >= BUSY_BYTES)
        populate(writer);
    trace_writer_drain(writer);
}

/* Writing past RLIMIT_FSIZE would raise SIGXFSZ, so that limit counts as a size limit too. */
static uint64_t size_limit(uint64_t wanted)
{
    struct rlimit limit;
    uint64_t size = wanted ? wanted : INT64_MAX;

    return getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur < size ? limit.rlim_cur : size;
}

/* The ring gets its disk blocks now: a store to a mapped hole on a full disk is a SIGBUS. */
static int map_file(struct trace_writer *writer, const struct trace_identity *identity)
{
    size_t size = TRACE_HEADER_SIZE + writer->ring_size;
    struct trace_header first = {.identity = *identity, .progress.log_offset = size};
    int error = trace_file_write(&writer->file, &first, sizeof first, 0);

    if (!error)
        error = posix_fallocate(writer->file.fd, 0, (off_t)size);
    if (error)
        return error;

    uint8_t *base = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, writer->file.fd, 0);

    if (base == MAP_FAILED)
        return errno;
    /* Read-ahead would fill the whole ring with zeros at the first store. */
    madvise(base, size, MADV_RANDOM);
    writer->progress = &((struct trace_header *)(void *)base)->progress;
    writer->ring = base + TRACE_HEADER_SIZE;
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
        .drain_lock = PTHREAD_MUTEX_INITIALIZER,
        .ring_size = identity.ring_size,
        .next_wake = BUSY_BYTES,
        .max_log = limit - TRACE_HEADER_SIZE - identity.ring_size,
        .drainer = {drain_tick, writer, DRAIN_PERIOD_NS},
        .epoch_ns = config->epoch_ns,
        .on_stop = config->on_stop,
        .spare = (uint8_t *)(writer + 1),
    };

    int error = trace_file_create(&writer->file, config->folder, config->stem);

    if (!error)
        error = map_file(writer, &identity);
    if (!error) {
        writer->progress->alive_ns = elapsed(writer);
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

/* If the ring never wrapped it holds the whole log already, and the file can end there. */
static void release_ring(struct trace_writer *writer)
{
    struct trace_progress *progress = writer->progress;
    int fd = trace_file_descriptor(&writer->file);

    if (fd < 0)
        return;
    if (progress->head <= writer->ring_size) {
        progress->log_offset = TRACE_HEADER_SIZE;
        progress->tail = progress->head;
        if (ftruncate(fd, (off_t)(TRACE_HEADER_SIZE + progress->head)) != 0)
            return;
    } else if (progress->tail == progress->head) {
        fallocate(fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, TRACE_HEADER_SIZE,
                  (off_t)writer->ring_size);
    }
}

void trace_writer_finish(struct trace_writer *writer)
{
    latch_take(&writer->lock);
    writer->closed = true;
    latch_release(&writer->lock);

    /* If the disk hangs, the ring still holds everything that the log lacks. */
    if (worker_stop(&writer->drainer, 5 * NS_PER_S)) {
        if (writer->progress->head > writer->ring_size)
            trace_writer_drain(writer);
        release_ring(writer);
    }
    writer->progress->alive_ns = elapsed(writer);
    writer->progress->finished = 1;
}

void trace_writer_free(struct trace_writer *writer)
{
    if (writer->ring)
        munmap(writer->ring - TRACE_HEADER_SIZE, TRACE_HEADER_SIZE + writer->ring_size);
    trace_file_close(&writer->file);
    free(writer);
}
