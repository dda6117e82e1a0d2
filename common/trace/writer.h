/*
 * Appends records to a trace so that a kill at any instruction leaves a readable file.
 * trace_writer_write may be called from any thread, also during and after trace_writer_finish.
 */
#pragma once

#include "common/trace/format.h"
#include "common/trace/records.h"

enum { TRACE_MIN_SIZE = 1 << 18, TRACE_MIN_KEEP = 1 << 20 };

struct trace_writer;

struct trace_writer_config {
    const char *folder;
    const char *stem;
    struct trace_identity identity; /* magic, version and checksum are filled in; ring_size if 0 */
    uint64_t epoch_ns;              /* CLOCK_MONOTONIC at time zero */
    uint64_t max_size;              /* 0 for no limit */
    bool manual_drain;              /* no thread: the caller runs trace_writer_drain */
    /*
     * Called on the drain's thread if no digester runs, and returns false if none ever can. With
     * `max_size`, the log is a circle from the start.
     */
    bool (*start_digester)(const char *path, int fd);
    /* Before it takes much of the disk's room, the log becomes a circle or else recording stops. */
    bool minds_disk;
    /* Called once, with no lock held, if recording stops. `error` is that of a failed write. */
    void (*on_stop)(enum trace_stop reason, int error);
};

/* Returns NULL and sets errno on failure, leaving no file. */
struct trace_writer *trace_writer_open(const struct trace_writer_config *config);

/* Returns false if the record was not stored. A lost event is counted in the header. */
bool trace_writer_write(struct trace_writer *writer, const struct record *record);

/* Writes a definition under the next id of its type. Returns the id, or 0 if it was not stored. */
uint32_t trace_writer_define(struct trace_writer *writer, struct record *definition);

/* Moves what the ring holds to the log. With `manual_drain`, one thread at a time. */
void trace_writer_drain(struct trace_writer *writer);

struct trace_progress *trace_writer_progress(struct trace_writer *writer);
const char *trace_writer_path(const struct trace_writer *writer);

/* False where the folder refuses a shared mapping. A kill then loses what was not yet drained. */
bool trace_writer_is_mapped(const struct trace_writer *writer);

/*
 * Marks the trace whole, removes the ring file, and restores the trace if it has been deleted.
 * Later records are ignored.
 */
void trace_writer_finish(struct trace_writer *writer, int exit_status);

/*
 * In a forked child: cuts the writer off from the parent's file. A child that was forked by a
 * signal handler may resume in the middle of a write, so the memory stays valid.
 */
void trace_writer_detach(struct trace_writer *writer);

/* Only after trace_writer_finish, when no other thread can still hold the writer. */
void trace_writer_free(struct trace_writer *writer);
