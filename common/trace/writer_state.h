/* What writer.c, append.c, drain.c and folding.c share. Nothing else may use it. */
#pragma once

#include "common/trace/file.h"
#include "common/trace/format.h"
#include "common/trace/records.h"
#include "common/util/clock.h"
#include "common/util/lock.h"
#include "common/util/worker.h"

enum { BUSY_BYTES = 1 << 14 };

#define DRAIN_PERIOD_NS (100 * NS_PER_MS)
#define DISK_PATIENCE_NS (5 * NS_PER_S)

struct trace_writer {
    /* Held while a record is copied in. The head moves last, so the ring never has a hole. */
    struct lock lock;
    struct trace_progress *progress;
    uint8_t *ring;
    uint64_t ring_size;
    _Atomic uint64_t max_log;
    uint64_t next_wake;               /* the head at which the drain is next woken early */
    _Atomic uint64_t unreported_loss; /* not yet in a loss record; while nonzero, nobody waits */
    atomic_bool is_closed, is_folding;
    uint8_t *spare; /* for a record that crosses the end of the ring */
    uint32_t last_id[RECORD_ID_TYPES];
    /* The newest definition. If the head is still at `head`, its writer never finished it. */
    struct {
        uint64_t head;
        uint32_t type, id;
    } defining;

    /* The file belongs to this thread, or with manual draining to the one caller. */
    struct worker drainer;
    uint64_t populated_at; /* the head, when pages were last faulted in ahead of it */
    bool has_drainer;
    bool is_mapped; /* else the header and ring are private, and only a drain reaches the file */
    struct trace_header *header; /* with the ring behind it */
    struct trace_file file;
    char ring_path[PATH_MAX];
    uint64_t least_size; /* the file has been this long */
    uint64_t most_size;
    atomic_int exit_status;
    uint64_t epoch_ns;
    void (*on_stop)(enum trace_stop reason, int error);

    struct trace_keeping keeping; /* as last read from the file, where the digester changes it */
    bool (*start_digester)(const char *path, int fd);
    bool minds_disk;
    uint64_t next_disk_look; /* a head */
    uint64_t next_look_ns, digests_seen;
    unsigned starts; /* since the last digest */
};

static inline uint64_t writer_elapsed(const struct trace_writer *writer)
{
    return since(writer->epoch_ns, clock_now());
}

static inline void writer_stop(struct trace_writer *writer, enum trace_stop reason, int error)
{
    uint64_t expected = STOP_NONE;

    if (!atomic_compare_exchange_strong(&writer->progress->stopped, &expected, reason))
        return;
    writer->progress->stopped_ns = writer_elapsed(writer);
    if (writer->on_stop)
        writer->on_stop(reason, error);
}

static inline void writer_note_exit(struct trace_writer *writer)
{
    writer->progress->alive_ns = writer_elapsed(writer);
    /* In this order: to a reader, an ending in an unfinished trace means that the process died. */
    writer->progress->finished = FINISHED_AT_EXIT;
    writer->progress->ending_code = (uint64_t)writer->exit_status & 0xff;
    writer->progress->ending = ENDING_EXIT;
}

/* Takes `lock`, also from a thread that has abandoned it. */
bool writer_take_ring(struct trace_writer *writer);

/* For whoever owns the file. The last two take the writer. */
void writer_publish_progress(struct trace_writer *writer);
void writer_drain_tick(void *argument);
void writer_drain_last(void *argument);

/* How large a log the disk has room for, beside the program's own files. */
uint64_t writer_disk_share(struct trace_writer *writer, uint32_t ranks);

/* Makes the log a circle, such that the file stays within `most_size`. */
void writer_fold_within_limit(struct trace_writer *writer);
void writer_publish_keeping(struct trace_writer *writer);

/* Before a drain: begins to fold if it is time, and keeps the digester running. */
void writer_make_room(struct trace_writer *writer);

/* How far the log can take records now. */
static inline uint64_t writer_log_limit(const struct trace_writer *writer)
{
    const struct trace_keeping *keeping = &writer->keeping;

    return keeping->log_size ? keeping->log_start + keeping->log_size : UINT64_MAX;
}
