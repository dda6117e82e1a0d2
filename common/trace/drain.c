/* The writer's half that owns the file: from the ring to the log. */
#include "common/trace/writer.h"
#include "common/trace/writer_state.h"
#include "common/util/invariant.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#define DIGESTER_START_NS (500 * NS_PER_MS)

/* How far the log can take records now. */
static uint64_t log_limit(const struct trace_writer *writer)
{
    const struct trace_keeping *keeping = writer->keeping;

    return keeping->log_size ? keeping->log_start + keeping->log_size : UINT64_MAX;
}

/* The file has no ring then, so its header claims only what is in the log. */
void writer_publish_progress(struct trace_writer *writer)
{
    if (writer->is_mapped)
        return;

    struct trace_progress published = *writer->progress;

    published.head = published.tail;

    int error = trace_file_write(&writer->file, &published, sizeof published,
                                 offsetof(struct trace_header, progress));

    if (error)
        writer_stop(writer, STOP_WRITE_FAILED, error);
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
            writer_stop(writer, STOP_WRITE_FAILED, error);
            break;
        }
        progress->tail = tail += size;
    }
    progress->alive_ns = writer_elapsed(writer);
    writer_publish_progress(writer);
}

void trace_writer_drain(struct trace_writer *writer)
{
    if (writer->has_drainer)
        worker_await_tick(&writer->drainer, DISK_PATIENCE_NS);
    else
        drain(writer);
}

static void populate(uint8_t *start, size_t size)
{
    enum { POPULATE_WRITE = 23 }; /* by value, since glibc 2.28 has no name for it */
    uintptr_t into_page = (uintptr_t)start % (uintptr_t)sysconf(_SC_PAGESIZE);

    madvise(start - into_page, size + into_page, POPULATE_WRITE);
}

/*
 * Once a program proves busy, this thread takes the ring's page faults for it. Each page faults
 * again after the system has written it to disk, so the stretch that comes next is renewed as well.
 */
static void take_faults(struct trace_writer *writer)
{
    enum { LEAD = 4 };
    uint64_t head = writer->progress->head, size = writer->ring_size, offset = head % size;
    uint64_t written = head - writer->populated_at;
    uint64_t ahead = writer->populated_at && LEAD * written < size ? LEAD * written : size;
    uint64_t first = ahead < size - offset ? ahead : size - offset;

    if (written < BUSY_BYTES)
        return;
    populate(writer->ring + offset, first);
    populate(writer->ring, ahead - first);
    writer->populated_at = head;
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
        writer->progress->stopped || writer_elapsed(writer) < writer->next_look_ns)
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
    writer->next_look_ns = writer_elapsed(writer) + DIGESTER_START_NS;
}

static void make_room(struct trace_writer *writer)
{
    bool is_full = writer->progress->head > log_limit(writer);

    keep_digester_running(writer);
    if (is_full && writer->keeping->gave_up)
        writer_stop(writer, STOP_SIZE_LIMIT, 0);
    writer->drainer.period_ns = is_full && !writer->progress->stopped ? NS_PER_MS : DRAIN_PERIOD_NS;
}

void writer_drain_tick(void *argument)
{
    struct trace_writer *writer = argument;

    take_faults(writer);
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

void writer_drain_last(void *argument)
{
    struct trace_writer *writer = argument;

    if (writer->progress->head > writer->ring_size || !writer->is_mapped)
        drain(writer);
    if (writer->may_shrink && writer->is_mapped)
        release_ring(writer);
}
