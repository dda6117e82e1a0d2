/* Copies and memsets: by direction, by line and by GPU. */
#pragma once

#include "report/analyses/analysis.h"
#include "report/replay/callers.h"

enum { RECENT_HOST_BUFFERS = 8 };

struct line_copies {
    struct transfer by[DIRECTIONS][HOST_MEMORIES];
    struct {
        uint64_t address, bytes;
    } recent[RECENT_HOST_BUFFERS];
    uint64_t buffers, buffer_bytes; /* how much would have to be pinned */
};

struct device_copies {
    struct transfer all, sent, received; /* the last two are peer copies */
};

struct copies {
    struct transfer by[DIRECTIONS][HOST_MEMORIES];
    SIDE_TABLE(struct line_copies) by_line;
    SIDE_TABLE(struct device_copies) by_device;
    struct callers callers[DIRECTIONS][HOST_MEMORIES]; /* by the copies' time */
    bool is_resend; /* the current event uploads a host buffer that its line has just sent */
};

/* These two add up every kind of host memory. */
struct transfer copies_total(const struct copies *copies, enum direction direction);
struct transfer copies_at(const struct copies *copies, const struct line *line,
                          enum direction direction);

/* The callers of the kind of host memory that takes most time at this line. */
const struct callers *copies_callers(const struct copies *copies, const struct line *line,
                                     enum direction direction);

static inline struct transfer copies_transfer(const struct record_copy *copy)
{
    return (struct transfer){larger(copy->count, 1), copy->bytes, copy->duration};
}

static inline bool copies_is_copy_call(const struct record_call *call)
{
    return (call->api == API_MEMCPY || call->api == API_MEMCPY_ASYNC) && call->bytes;
}

extern const struct analysis copies_analysis;
