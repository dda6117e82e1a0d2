/* The single events of one stretch of a run, in fixed memory. */
#pragma once

#include "report/views/page/labels.h"

enum { MOST_SLICE_LANES = 256, MOST_OPEN_SLICES = 64 };

/* In the order in which they are drawn. */
enum lane_role {
    LANE_RANGES,
    LANE_MARKS,
    LANE_STREAM,
    LANE_GAPS,
    LANE_SPANS,
    LANE_CALLS,
    LANE_SAMPLES,
    LANE_MEMORY
};

struct slice_lane {
    enum lane_role role;
    uint64_t owner, part; /* such as a GPU and a stream */
    size_t index;
    const char *name; /* once the reading is over */
};

#define STILL_OPEN UINT64_MAX

struct timeline_slice {
    uint64_t start, end;
    const struct slice_lane *lane;
    const struct timeline_label *label; /* NULL for memory */
    uint64_t value;                     /* the bytes of memory, or a range's token */
};

struct slice_buffer {
    uint64_t from, to; /* once it is full, `to` is where its events end */
    bool is_running, is_full;
    struct timeline_slice *slices;
    size_t count, capacity;
    struct timeline_slice *latest[MOST_SLICE_LANES], *open[MOST_OPEN_SLICES];
    size_t open_count;
};

struct slice_buffer *slice_buffer_new(struct arena *arena, size_t capacity);

/* Starts it anew, with those slices of `earlier` that last past `time`. That may be itself. */
void slice_buffer_start(struct slice_buffer *buffer, const struct slice_buffer *earlier,
                        uint64_t time);
void slice_buffer_stop(struct slice_buffer *buffer, uint64_t time);

/* Does nothing unless it runs. Samples join their like, and a level of memory ends the last. */
void slice_buffer_add(struct slice_buffer *buffer, struct timeline_slice slice, uint64_t now);

/* Ends the open slice that is like this one, even if the buffer has stopped. */
void slice_buffer_end(struct slice_buffer *buffer, struct timeline_slice end);

/* Writes members of an object. At most `most` slices, and `to` says how far they reach. */
void slice_buffer_write(const struct slice_buffer *buffer, size_t most,
                        struct label_numbers *numbers, struct json *json);
