/*
 * A trace's events in time order, in memory that does not grow with its length.
 *
 * GPU records reach the file late and out of order. A first pass reads the definitions and notes,
 * for each stretch of the file, the earliest time still to come. A second pass then holds events
 * in a sorter only until nothing earlier can follow. Those that are very late, such as a kernel
 * that ran for minutes and all that CUPTI held behind it, are fetched when their time comes.
 */
#pragma once

#include "common/trace/reader.h"
#include "report/input/catalog.h"

/* The records from `position` on, less those that a digest already stands for. */
struct stream_part {
    uint64_t position;
    uint64_t seen, from_ns; /* before position `seen`, only events from this time on are left */
    uint64_t until_ns;      /* later events are left for another time */
};

#define STREAM_WHOLE ((struct stream_part){.until_ns = UINT64_MAX})

static inline bool stream_part_holds(const struct stream_part *part, const struct record *record,
                                     uint64_t position)
{
    if (!record_is_event(record->type))
        return position >= part->seen;
    return (record->time < part->until_ns || part->until_ns == UINT64_MAX) &&
           (position >= part->seen || record->time >= part->from_ns);
}

struct stream_visitor {
    /* Called once the catalog is complete. If it returns a fault, no event is visited. */
    const char *(*begin)(void *context);
    void (*visit)(void *context, const struct record *event);
    void *context;
};

/*
 * Visits a part, to the reader's end. Returns NULL, or what was damaged; the events before the
 * damage are still visited, and the reader stays there. An event with a sound checksum and unsound
 * fields is only found in the second pass, by when very late events behind it may have been
 * visited.
 */
const char *stream_replay(struct trace_reader *reader, const struct stream_part *part,
                          struct catalog *catalog, const struct stream_visitor *visitor,
                          uint64_t *events);
