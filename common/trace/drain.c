/* The writer's half that owns the file: from the ring to the log. */
#include "common/trace/ring_file.h"
#include "common/trace/writer.h"
#include "common/trace/writer_state.h"
#include "common/util/invariant.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

/* The trace has no ring until it is closed, so its header claims only what is in the log. */
void writer_publish_progress(struct trace_writer *writer)
{
    struct trace_progress published = ring_file_progress(writer->header);

    published.head = published.tail;
    published.lacks_ring = 1;

    int error = trace_file_write(&writer->file, &published, sizeof published,
                                 offsetof(struct trace_header, progress));

    if (error)
        writer_stop(writer, STOP_WRITE_FAILED, error);
}

/* A write that follows a truncation makes the file long again, but leaves it without its start. */
static bool was_truncated(struct trace_writer *writer, int fd, uint64_t *size)
{
    char magic[sizeof TRACE_MAGIC - 1] = "";
    struct stat status;

    if (fstat(fd, &status) != 0 || pread(fd, magic, sizeof magic, 0) < 0)
        return false;
    *size = memcmp(magic, TRACE_MAGIC, sizeof magic) == 0 ? (uint64_t)status.st_size : 0;
    if (*size < writer->least_size)
        return true;
    writer->least_size = *size;
    return false;
}

/* Returns false unless the ring still holds every record, which the log then gets again. */
static bool rewind_log(struct trace_writer *writer)
{
    if (!writer_take_ring(writer))
        return false;

    bool is_whole = writer->progress->head <= writer->ring_size;

    if (is_whole)
        writer->progress->tail = 0;
    lock_release(&writer->lock);
    return is_whole;
}

static void forget_records(struct trace_writer *writer)
{
    bool has_ring = writer_take_ring(writer);

    writer->progress->tail = 0;
    writer->progress->head = 0;
    if (has_ring)
        lock_release(&writer->lock);
    writer->keeping = (struct trace_keeping){0};
}

/* Later records would refer to definitions that are gone, so a real loss ends the recording. */
static void mend_truncation(struct trace_writer *writer)
{
    int fd = trace_file_descriptor(&writer->file);
    uint64_t size;

    if (fd < 0 || !was_truncated(writer, fd, &size))
        return;
    if (!rewind_log(writer)) {
        writer_stop(writer, STOP_TRUNCATED, 0);
        /* Also if it had stopped already: this loss is the greater. */
        writer->progress->stopped = STOP_TRUNCATED;
        writer->least_size = size;
        if (size > writer->progress->log_offset && !writer->keeping.digests)
            return;
        forget_records(writer);
    }
    writer->least_size = ftruncate(fd, TRACE_HEADER_SIZE) == 0 ? TRACE_HEADER_SIZE : 0;
    writer_publish_progress(writer);
    writer_publish_keeping(writer);
    trace_file_write(&writer->file, &writer->header->identity, sizeof writer->header->identity, 0);
}

/* The end of the last record that fits. The published head must rest between records. */
static uint64_t drainable_end(const struct trace_writer *writer)
{
    uint64_t head = writer->progress->head, limit = writer_log_limit(writer);
    uint64_t end = writer->progress->tail, mask = writer->ring_size - 1;

    while (head > limit) {
        uint64_t size = writer->ring[(end + 2) & mask] + 256U * writer->ring[(end + 3) & mask];

        if (!size || end + size > limit)
            return end;
        end += size;
    }
    return head;
}

static int write_log(struct trace_writer *writer, uint64_t from, uint64_t end)
{
    INVARIANT(end - from <= writer->ring_size && end <= writer->max_log);
    for (uint64_t size; from < end; from += size) {
        uint64_t offset = from & (writer->ring_size - 1);

        size = end - from < writer->ring_size - offset ? end - from : writer->ring_size - offset;

        uint64_t place =
            writer->progress->log_offset + trace_log_place(&writer->keeping, from, &size);
        int error = trace_file_write(&writer->file, writer->ring + offset, size, place);

        if (error)
            return error;
        if (writer->least_size < place + size)
            writer->least_size = place + size;
    }
    return 0;
}

/* The tail moves after the write, so a kill in between leaves the same bytes in both places. */
static void drain(struct trace_writer *writer)
{
    struct trace_progress *progress = writer->progress;

    mend_truncation(writer);
    if (progress->stopped != STOP_TRUNCATED) {
        uint64_t end = drainable_end(writer);
        int error = write_log(writer, progress->tail, end);

        if (error)
            writer_stop(writer, STOP_WRITE_FAILED, error);
        else
            progress->tail = end;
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

void writer_drain_tick(void *argument)
{
    struct trace_writer *writer = argument;

    take_faults(writer);
    writer_make_room(writer);
    drain(writer);
}

/* Where the trace cannot take the last records, they stay in the ring file. */
static void close_trace(struct trace_writer *writer)
{
    int fd = trace_file_descriptor(&writer->file);
    int error = fd < 0 ? errno : ring_file_copy_out(fd, writer->header);

    if (error && writer->progress->head > writer->progress->tail)
        writer_stop(writer, STOP_WRITE_FAILED, error);
    if (error)
        writer_publish_progress(writer);
    else if (writer->is_mapped)
        unlink(writer->ring_path);
    trace_file_restore(&writer->file);
}

/* On the drain's thread too, where a limit on file size that came late raises no signal. */
void writer_drain_last(void *argument)
{
    struct trace_writer *writer = argument;

    /* A ring that never wrapped is about to become the whole log. */
    if (writer->progress->head > writer->ring_size) {
        drain(writer);
        mend_truncation(writer);
    }
    writer_note_exit(writer);
    close_trace(writer);
}
