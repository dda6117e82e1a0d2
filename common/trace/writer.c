#include "common/trace/writer.h"

#include "common/arch/arch.h"
#include "common/trace/codec.h"
#include "common/trace/file.h"
#include "common/trace/schema.h"
#include "common/util/clock.h"
#include "common/util/invariant.h"
#include "common/util/lock.h"
#include "common/util/patience.h"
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
#define DISK_PATIENCE_NS (5 * NS_PER_S)
/* Under --keep, whose point is exact totals, and where the wait may be for another process. */
#define KEEPING_PATIENCE_NS (3 * NS_PER_S)
#define DIGESTER_START_NS (500 * NS_PER_MS)

struct trace_writer {
    /* Held while a record is copied in. The head moves last, so the ring never has a hole. */
    struct lock lock;
    struct trace_progress *progress;
    uint8_t *ring;
    uint64_t ring_size;
    uint64_t max_log;
    uint64_t next_wake;               /* the head at which the drain is next woken early */
    _Atomic uint64_t unreported_loss; /* not yet in a loss record; while nonzero, nobody waits */
    atomic_bool is_closed;
    uint8_t *spare; /* for a record that crosses the end of the ring */
    uint32_t last_id[RECORD_ID_TYPES];
    /* The newest definition. If the head is still at `head`, its writer never finished it. */
    struct {
        uint64_t head;
        uint32_t type, id;
    } defining;

    /* The file belongs to this thread, or with manual draining to the one caller. */
    struct worker drainer;
    bool has_drainer, is_populated;
    bool
        is_mapped; /* else the header and the ring are private, and only a drain reaches the file */
    atomic_bool may_shrink; /* no thread will store into the ring again */
    struct trace_file file;
    uint64_t epoch_ns;
    void (*on_stop)(int error);

    struct trace_keeping *keeping;
    void (*start_digester)(const char *path);
    uint64_t next_look_ns, digests_seen;
    unsigned starts; /* since the last digest */
};

enum append_result { APPENDED, RING_IS_FULL, FILE_IS_FULL, REFUSED };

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

static uint64_t head_of(const struct trace_writer *writer)
{
    return atomic_load_explicit(&writer->progress->head, memory_order_relaxed);
}

static void commit(struct trace_writer *writer, const struct record *record)
{
    uint64_t head = head_of(writer);
    size_t offset = head & (writer->ring_size - 1);
    size_t size = offset + codec_bound(record) <= writer->ring_size
                      ? codec_encode(record, writer->ring + offset)
                      : encode_across_end(writer, record, offset);

    INVARIANT(size > 0 && size <= codec_bound(record));
    /* A forked child may finish a commit in memory that was emptied under it. */
    INVARIANT(writer->is_closed || (head == head_of(writer) && writer->progress->tail <= head &&
                                    head + size - writer->progress->tail <= writer->ring_size));
    head += size;
    atomic_store_explicit(&writer->progress->head, head, memory_order_release);
    arch_prefetch_for_writing(writer->ring + ((head + FETCH_AHEAD) & (writer->ring_size - 1)));
}

/* An abandoned commit has either moved the head or left nothing, so only an id can be amiss. */
__attribute__((noinline)) static bool inherit_ring(struct trace_writer *writer)
{
    if (!lock_inherit(&writer->lock))
        return false;
    if (writer->defining.head == head_of(writer)) {
        writer->last_id[writer->defining.type] = writer->defining.id - 1;
        atomic_signal_fence(memory_order_seq_cst);
        writer->defining.head = UINT64_MAX;
    }
    return true;
}

static bool take_ring(struct trace_writer *writer)
{
    return lock_take(&writer->lock) || inherit_ring(writer);
}

/* Readers need ids in order and without gaps. The fences keep each step safe to abandon. */
static bool assign_id(struct trace_writer *writer, uint32_t type, uint64_t *id)
{
    uint32_t next = writer->last_id[type] + 1;

    if (next >= TRACE_MAX_IDS) {
        writer->progress->lost[LOSS_OTHER]++;
        return false;
    }
    writer->defining.type = type;
    writer->defining.id = next;
    atomic_signal_fence(memory_order_seq_cst);
    writer->defining.head = head_of(writer);
    atomic_signal_fence(memory_order_seq_cst);
    *id = writer->last_id[type] = next;
    return true;
}

/* Events leave an eighth of the ring to definitions, and every record leaves room for a loss. */
static enum append_result check_room(const struct trace_writer *writer, const struct record *record)
{
    uint64_t end = head_of(writer) + codec_bound(record) + CODEC_MAX_PREFIX;
    uint64_t tail = atomic_load_explicit(&writer->progress->tail, memory_order_acquire);
    uint64_t room = writer->ring_size - (record_is_event(record->type) ? writer->ring_size / 8 : 0);

    if (writer->is_closed || writer->progress->stopped != STOP_NONE)
        return REFUSED;
    if (end > writer->max_log)
        return FILE_IS_FULL;
    return end - tail <= room ? APPENDED : RING_IS_FULL;
}

__attribute__((noinline)) static void report_loss(struct trace_writer *writer)
{
    uint64_t count = atomic_exchange(&writer->unreported_loss, 0);

    commit(writer,
           &(struct record){RECORD_LOSS, .loss = {.time = elapsed(writer), .count = count}});
}

/* `id` is NULL, or the record's own id field, which then gets the next id of its type. */
static enum append_result try_append(struct trace_writer *writer, const struct record *record,
                                     uint64_t *id)
{
    if (!take_ring(writer))
        return REFUSED;

    enum append_result result = check_room(writer, record);

    if (result == APPENDED && id && !assign_id(writer, record->type, id))
        result = REFUSED;
    if (result == APPENDED) {
        if (writer->unreported_loss && record_is_event(record->type))
            report_loss(writer);
        commit(writer, record);
    }

    bool wakes = head_of(writer) >= writer->next_wake;

    if (wakes)
        writer->next_wake = head_of(writer) + writer->ring_size / 4;
    lock_release(&writer->lock);
    if (wakes)
        worker_wake(&writer->drainer);
    return result;
}

__attribute__((noinline)) static bool append_slowly(struct trace_writer *writer,
                                                    const struct record *record, uint64_t *id,
                                                    enum append_result result)
{
    struct patience patience = {writer->start_digester ? KEEPING_PATIENCE_NS : FULL_PATIENCE_NS};

    while (result == RING_IS_FULL && writer->has_drainer && !writer->unreported_loss) {
        if (!patience.napped_ns)
            worker_wake(&writer->drainer);
        if (!patience_nap(&patience))
            break;
        result = try_append(writer, record, id);
    }
    if (result == FILE_IS_FULL)
        stop(writer, STOP_SIZE_LIMIT, 0);
    return result == APPENDED;
}

static bool append(struct trace_writer *writer, const struct record *record, uint64_t *id)
{
    enum append_result result = try_append(writer, record, id);

    return result == APPENDED || append_slowly(writer, record, id, result);
}

/* One frame, since every hit of the pool writes two records. Cold callees are noinline. */
__attribute__((flatten)) bool trace_writer_write(struct trace_writer *writer,
                                                 const struct record *record)
{
    if (append(writer, record, NULL))
        return true;
    if (record_is_event(record->type) && !writer->is_closed) {
        writer->progress->lost[record_schemas[record->type].loss]++;
        writer->unreported_loss++;
    }
    return false;
}

uint32_t trace_writer_define(struct trace_writer *writer, struct record *definition)
{
    INVARIANT(definition->type < RECORD_ID_TYPES);
    return append(writer, definition, &definition->id) ? (uint32_t)definition->id : 0;
}

/* How far the log can take records now. */
static uint64_t log_limit(const struct trace_writer *writer)
{
    const struct trace_keeping *keeping = writer->keeping;

    return keeping->log_size ? keeping->log_start + keeping->log_size : UINT64_MAX;
}

/* The file has no ring then, so its header claims only what is in the log. */
static void publish_progress(struct trace_writer *writer)
{
    if (writer->is_mapped)
        return;

    struct trace_progress published = *writer->progress;

    published.head = published.tail;

    int error = trace_file_write(&writer->file, &published, sizeof published,
                                 offsetof(struct trace_header, progress));

    if (error)
        stop(writer, STOP_WRITE_FAILED, error);
}

/* The tail moves after the write, so a kill in between leaves the same bytes in both places. */
static void drain(struct trace_writer *writer)
{
    struct trace_progress *progress = writer->progress;
    uint64_t head = progress->head, limit = log_limit(writer), end = head < limit ? head : limit;

    for (uint64_t tail = progress->tail; tail < end;) {
        uint64_t offset = tail & (writer->ring_size - 1);
        uint64_t size = end - tail;

        INVARIANT(size <= writer->ring_size && head <= writer->max_log);
        if (size > writer->ring_size - offset)
            size = writer->ring_size - offset;

        uint64_t place = trace_log_place(writer->keeping, tail, &size);
        int error = trace_file_write(&writer->file, writer->ring + offset, size,
                                     progress->log_offset + place);

        if (error) {
            stop(writer, STOP_WRITE_FAILED, error);
            break;
        }
        progress->tail = tail += size;
    }
    progress->alive_ns = elapsed(writer);
    publish_progress(writer);
}

void trace_writer_drain(struct trace_writer *writer)
{
    if (writer->has_drainer)
        worker_await_tick(&writer->drainer, DISK_PATIENCE_NS);
    else
        drain(writer);
}

/* Once a program proves busy, this thread takes the ring's page faults for it. */
static void populate(struct trace_writer *writer)
{
    enum { POPULATE_WRITE = 23 }; /* by value, since glibc 2.28 has no name for it */

    /* From the header on, because with large pages the ring does not start on one. */
    madvise(writer->ring - TRACE_HEADER_SIZE, TRACE_HEADER_SIZE + writer->ring_size,
            POPULATE_WRITE);
    writer->is_populated = true;
}

static bool has_digester(struct trace_writer *writer)
{
    struct flock lock = trace_digester_lock();

    return fcntl(trace_file_descriptor(&writer->file), F_OFD_GETLK, &lock) == 0 &&
           lock.l_type != F_UNLCK;
}

/* A run that never fills half of the log starts no process. One that dies is started again. */
static void keep_digester_running(struct trace_writer *writer)
{
    enum { MOST_STARTS = 6 };
    struct trace_keeping *keeping = writer->keeping;

    if (writer->progress->head - keeping->log_start < keeping->log_size / 2 || keeping->gave_up ||
        writer->progress->stopped || elapsed(writer) < writer->next_look_ns)
        return;
    if (writer->digests_seen != keeping->digests)
        writer->starts = 0;
    writer->digests_seen = keeping->digests;
    if (!has_digester(writer)) {
        if (writer->starts++ < MOST_STARTS)
            writer->start_digester(writer->file.path);
        else
            keeping->gave_up = GAVE_UP_FAILED;
    }
    writer->next_look_ns = elapsed(writer) + DIGESTER_START_NS;
}

static void make_room(struct trace_writer *writer)
{
    bool is_full = writer->progress->head > log_limit(writer);

    keep_digester_running(writer);
    if (is_full && writer->keeping->gave_up)
        stop(writer, STOP_SIZE_LIMIT, 0);
    writer->drainer.period_ns = is_full && !writer->progress->stopped ? NS_PER_MS : DRAIN_PERIOD_NS;
}

static void drain_tick(void *argument)
{
    struct trace_writer *writer = argument;

    if (!writer->is_populated && writer->progress->head >= BUSY_BYTES)
        populate(writer);
    if (writer->start_digester)
        make_room(writer);
    drain(writer);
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

static void drain_last(void *argument)
{
    struct trace_writer *writer = argument;

    if (writer->progress->head > writer->ring_size || !writer->is_mapped)
        drain(writer);
    if (writer->may_shrink && writer->is_mapped)
        release_ring(writer);
}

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
        .drainer = {drain_tick, drain_last, writer, DRAIN_PERIOD_NS},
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
        writer->progress->alive_ns = elapsed(writer);
        publish_progress(writer);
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
    if (take_ring(writer)) {
        writer->may_shrink = true;
        lock_release(&writer->lock);
    }
    /* If the disk hangs, the ring still holds everything that the log lacks. */
    bool owns_file = !writer->has_drainer || worker_stop(&writer->drainer, DISK_PATIENCE_NS);

    if (!writer->has_drainer)
        drain_last(writer);
    writer->progress->alive_ns = elapsed(writer);
    /* In this order: to a reader, an ending in an unfinished trace means that the process died. */
    writer->progress->finished = 1;
    writer->progress->ending_code = (uint64_t)exit_status & 0xff;
    writer->progress->ending = ENDING_EXIT;
    if (owns_file) {
        publish_progress(writer);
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
