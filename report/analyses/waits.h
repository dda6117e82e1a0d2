/* Where the host waited for the GPU, and how long each GPU then had nothing to do. */
#pragma once

#include "report/analyses/busy_stretches.h"
#include "report/analyses/unified.h"
#include "report/replay/callers.h"

struct line_waits {
    uint64_t count, ns;
    enum api api; /* of the last, which is the one that the GPU idles after */
    const char *name;
    bool is_mixed;
    const struct line *allocated_at; /* where the waits are frees */
    uint64_t stalls;                 /* waits after which a GPU had nothing to do */
    uint64_t idle_ns;                /* all of that idle time */
};

struct open_wait {
    uint64_t start, end, busy_before, scope;
    uint64_t drained;     /* the end of the work that was handed over before it began */
    uint64_t most_own_ns; /* of a free: the most of it that can be the allocator's */
    enum api api;
    const char *name;
    const struct line *line;
    const struct stack *stack;
    const struct site *site; /* of a free */
    bool is_kept;
};

struct finished_wait {
    const struct line *line; /* NULL for none */
    uint64_t end, duration;
    const struct stack *stack;
};

struct waits {
    const struct unified *unified;
    uint64_t ns, until; /* a union over threads */
    uint64_t finished;  /* calls that could have waited, so far */
    SIDE_TABLE(struct line_waits) by_line;
    struct callers callers; /* by the time in their waits, and the GPU's idle time after them */
    SIDE_TABLE(uint64_t) by_scope;
    SIDE_TABLE(uint64_t) driver_ns_by_site;     /* the part of its frees that was no wait */
    SIDE_TABLE(struct finished_wait) by_device; /* the last wait for it, until it runs dry */
    VEC(struct open_wait) open;
    uint64_t last_stall_end, last_stall_ns;
    struct busy_stretches stretches;

    /* If the current event is GPU work: the last wait for its GPU, and whether that ran dry. */
    struct finished_wait preceding;
    uint64_t stall_ns; /* less what another GPU has already charged to the same wait */
};

/* Whether the call may have waited. */
bool waits_follows_call(const struct record_call *call);

/* Whether the free may have waited. If not, all of its time is the allocator's. */
static inline bool waits_follows_free(const struct record_free *record)
{
    return record->api != API_FREE_ASYNC && record->stack;
}

extern const struct analysis waits_analysis;
