/* Writes events in the Trace Event JSON format, on tracks that are known by their names. */
#pragma once

#include "report/runs/profile.h"
#include "report/util/json.h"

struct tracks {
    struct json json;
    uint64_t last_id, last_arrow;

    /* Of the current process. */
    struct arena arena;
    struct map by_name, thread_names;
    VEC(struct track *) list;
    uint64_t pid, offset_ns;
};

/* Its times will have `offset_ns` added. */
void tracks_begin_process(struct tracks *tracks, const char *name, uint64_t offset_ns);

/* Names the tracks, since a thread's last name stands for the whole run. */
void tracks_end_process(struct tracks *tracks);

void tracks_name_thread(struct tracks *tracks, uint64_t thread, const char *name);

/* A thread's tracks are named after it, and then by the format. */
#define NO_THREAD UINT64_MAX

/* The track of this name, for events that are known to nest. */
__attribute__((format(printf, 3, 4))) uint64_t tracks_find(struct tracks *tracks, uint64_t thread,
                                                           const char *format, ...);

/*
 * Perfetto drops a slice that only partly overlaps another. This gives a track of that name which
 * is free for `time`, and takes it. Slices must come in the order of their starts or their ends.
 */
__attribute__((format(printf, 4, 5))) uint64_t
tracks_take(struct tracks *tracks, struct interval time, uint64_t thread, const char *format, ...);

struct track_event {
    const char *phase, *category, *name;
    uint64_t track;
    struct interval time; /* only phase "X" has an end */
    uint64_t arrow;       /* from `last_arrow`, or 0 */
    bool starts_arrow;
};

/* Leaves the event's "args" open. */
void tracks_open(struct tracks *tracks, struct track_event event);
void tracks_close(struct tracks *tracks);
