/* The writer's part in bounding a trace: when the log becomes a circle, and who makes room in it.
 */
#include "common/trace/writer.h"
#include "common/trace/writer_state.h"

#include <fcntl.h>
#include <sys/statvfs.h>
#include <unistd.h>

#define DIGESTER_START_NS (500 * NS_PER_MS)

/* For a trace with no size of its own. docs/long-runs.md states these. */
enum { PARTS_OF_DISK = 16, LARGEST_LOG = 1 << 30, LEAST_SHARE_IN_JOB = 1 << 23 };
enum { SMALLEST_LOG = TRACE_MIN_KEEP / 2, LARGEST_SLOT = 1 << 27 };

static uint64_t lesser(uint64_t a, uint64_t b)
{
    return a < b ? a : b;
}

static uint64_t greater(uint64_t a, uint64_t b)
{
    return a > b ? a : b;
}

/* Some file systems give no size at all. */
static uint64_t free_space(struct trace_writer *writer)
{
    struct statvfs disk;

    return fstatvfs(trace_file_descriptor(&writer->file), &disk) == 0 && disk.f_blocks
               ? (uint64_t)disk.f_bavail * disk.f_frsize
               : TRACE_MAX_AMOUNT;
}

uint64_t writer_disk_share(struct trace_writer *writer, uint32_t ranks)
{
    uint64_t part = free_space(writer) / PARTS_OF_DISK;

    return greater(part / greater(ranks, 1), lesser(part, LEAST_SHARE_IN_JOB));
}

/* Only while no digester runs, since the other words are then its own. */
void writer_publish_keeping(struct trace_writer *writer)
{
    int error = trace_file_write(&writer->file, &writer->keeping, sizeof writer->keeping,
                                 offsetof(struct trace_header, keeping));

    if (error)
        writer_stop(writer, STOP_WRITE_FAILED, error);
}

/* A log that has not come round yet lies the same with or without a circle. */
static void set_circle(struct trace_writer *writer, struct trace_keeping sizes)
{
    writer->keeping = sizes;
    writer_publish_keeping(writer);
    writer->is_folding = sizes.log_size != 0;
    writer->max_log =
        sizes.log_size ? UINT64_MAX : writer->most_size - TRACE_HEADER_SIZE - writer->ring_size;
}

/* A little is left over, because a file system counts its own blocks as the file's. */
void writer_fold_within_limit(struct trace_writer *writer)
{
    uint64_t pages = lesser(writer->most_size, TRACE_MAX_AMOUNT) / TRACE_HEADER_SIZE;
    uint64_t slot = pages / 4 * TRACE_HEADER_SIZE, all = (pages - pages / 32) * TRACE_HEADER_SIZE;

    set_circle(writer, (struct trace_keeping){all - writer->ring_size - 2 * slot, slot});
}

/* Returns false if there is no room for the circle that the log needs by now. */
static bool fold_to(struct trace_writer *writer, uint64_t wanted)
{
    uint64_t head = writer->progress->head, ring = writer->ring_size;
    /* The program must be able to go on while the first digest is made. */
    uint64_t log = greater(greater(wanted, SMALLEST_LOG), head + head / 4 + 2 * ring);
    uint64_t slot = lesser(log / 2, LARGEST_SLOT);

    if (log - head > free_space(writer) / 2 ||
        TRACE_HEADER_SIZE + ring + log + 2 * slot > writer->most_size)
        return false;
    set_circle(writer, (struct trace_keeping){log, slot, .is_automatic = true});
    return true;
}

/* The share is of what is free now, so it shrinks as the program or other traces fill the disk. */
static void mind_disk(struct trace_writer *writer)
{
    uint64_t head = writer->progress->head;

    if (head < greater(writer->next_disk_look, SMALLEST_LOG / 2))
        return;
    writer->next_disk_look = head + writer->ring_size / 8;

    uint64_t share = writer_disk_share(writer, writer->header->identity.ranks);
    uint64_t log = lesser(share, LARGEST_LOG);

    if (head < log / 2 || (writer->start_digester && fold_to(writer, log)))
        return;
    /* As much as a circle and its two slots might have taken. */
    if (head > 2 * share)
        writer_stop(writer, STOP_DISK_SHARE, 0);
}

/* A read that meets the digester's write may be torn, so a value counts once it is read twice. */
static void read_keeping(struct trace_writer *writer)
{
    const off_t offset = offsetof(struct trace_header, keeping);
    int fd = trace_file_descriptor(&writer->file);
    struct trace_keeping now, again;

    if (pread(fd, &now, sizeof now, offset) == sizeof now &&
        pread(fd, &again, sizeof again, offset) == sizeof again &&
        now.log_start == again.log_start && now.log_size == writer->keeping.log_size)
        writer->keeping = now;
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
    struct trace_keeping *keeping = &writer->keeping;

    if (writer->progress->head - keeping->log_start < keeping->log_size / 2 || keeping->gave_up ||
        writer_elapsed(writer) < writer->next_look_ns)
        return;
    if (writer->digests_seen != keeping->digests)
        writer->starts = 0;
    writer->digests_seen = keeping->digests;
    if (!has_digester(writer) &&
        (writer->starts++ >= MOST_STARTS ||
         !writer->start_digester(writer->file.path, trace_file_descriptor(&writer->file)))) {
        keeping->gave_up = GAVE_UP_FAILED;
        writer_publish_keeping(writer);
    }
    writer->next_look_ns = writer_elapsed(writer) + DIGESTER_START_NS;
}

void writer_make_room(struct trace_writer *writer)
{
    const struct trace_keeping *keeping = &writer->keeping;

    writer->drainer.period_ns = DRAIN_PERIOD_NS;
    if (writer->progress->stopped)
        return;
    if (writer->minds_disk && !keeping->log_size)
        mind_disk(writer);
    if (!keeping->log_size)
        return;
    read_keeping(writer);
    keep_digester_running(writer);
    /* Nobody asked for this size, so a trace that cannot be folded goes on as a plain one. */
    if (keeping->gave_up && keeping->is_automatic && !keeping->digests) {
        writer->start_digester = NULL;
        set_circle(writer, (struct trace_keeping){0});
    }
    if (writer->progress->head <= writer_log_limit(writer))
        return;
    if (keeping->gave_up)
        writer_stop(writer, STOP_NO_DIGEST, 0);
    else
        writer->drainer.period_ns = NS_PER_MS;
}
