/*
 * When each GPU was busy. Work must be added in the order in which it started. A kernel of NCCL's
 * leaves its GPU neither busy nor idle, since it may only be waiting for another rank.
 */
#pragma once

#include "common/trace/format.h"
#include "report/replay/cut.h"
#include "report/replay/kernels.h"

struct timeline {
    uint64_t busy_ns, busy_until, exchanging_until;
    uint64_t last_duration;
    const struct kernel *last_kernel; /* NULL if the last work was a copy... */
    enum direction last_direction;    /* ...which went this way */
};

/* A kernel or a copy, on its GPU's timeline. */
struct gpu_work {
    uint64_t start, duration, launched;
    unsigned device;
    uint64_t stream, thread; /* the thread is 0 if it is not known */
    uint64_t stack, flags;
    const struct shape *shape; /* NULL for a copy */
    uint64_t gap;              /* for which this GPU was idle; 0 before its first work */
    bool is_exchange;
    struct timeline before;
};

struct timelines {
    struct timeline any;                           /* busy while any GPU is */
    struct timeline *of_device[TRACE_MAX_DEVICES]; /* NULL for a GPU that has had no work */
    VEC(unsigned) used;
    uint64_t uncounted_until; /* the end of the work that a cut by range leaves out */
};

/* Fills in the work's `gap` and `before`. `direction` is a copy's. Only the time inside the cut is
 * added. */
void timelines_add(struct timelines *timelines, struct arena *arena, struct gpu_work *work,
                   enum direction direction, const struct cut *cut);

/* Until when some GPU is known to work, whether or not the cut counts that work. */
uint64_t timelines_busy_until(const struct timelines *timelines);

/* Busy time up to `time`, which must not be before the start of any work added so far. */
uint64_t timeline_busy_by(const struct timeline *timeline, uint64_t time);

void timelines_carry(struct carry *carry, struct timelines *timelines);
