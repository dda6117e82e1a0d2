/*
 * The main loop. A kernel that comes back after the same number of launches each time marks the
 * steps. Where none does, a repeating NVTX range may. Either must span most of the GPU's work.
 */
#pragma once

#include "report/analyses/idle.h"
#include "report/analyses/kernel_times.h"
#include "report/analyses/range_totals.h"

enum { FIRST_LAPS = 16, HISTORY_PARTS = 32 };

/* From one launch of a kernel, or start of a range, to the next. */
struct lap {
    uint64_t start, ns, launches;
    uint64_t busy_before;
    uint64_t blend;   /* a sum of its kernels' hashes: laps of the same kernels have the same one */
    uint64_t work_ns; /* its kernels' time */
    uint64_t delay_ns;   /* by which cuprof lengthened it */
    uint64_t operations; /* of its products; a total may wrap around */
};

/* The laps that began in each of a few equal parts of the run. */
struct lap_history {
    uint64_t width_ns;
    struct lap_sum {
        uint64_t laps, ns, busy_ns;
    } parts[HISTORY_PARTS];
};

struct marker {
    const char *name;
    uint64_t count, correlation;
    struct lap first, latest;    /* only their starts, with the totals of all before them */
    VEC(struct lap) opening;     /* up to FIRST_LAPS, among which the warm-up ends */
    VEC(struct lap) sample;      /* a fair one, of bounded size */
    struct lap_history *history; /* NULL before the first lap */
    struct lap_sum *part;        /* a cache: that of the latest lap, and when it ends */
    uint64_t part_end;
};

struct steps {
    const struct kernel_times *kernels;
    const struct range_totals *ranges;
    const struct idle *idle;
    struct arena working; /* the markers, which a merge of many ranks cannot afford to keep */
    SIDE_TABLE(struct marker) by_kernel;
    SIDE_TABLE(struct marker) by_scope;
    uint64_t random, blend, operations;
    uint64_t work_ns,
        first_work_ns;        /* of the program's kernels: their time, and the first's start */
    uint64_t first_kernel_ns; /* the start of the first of all, which may be a trial */

    /* Once finished. The count is 0 if there is no loop. */
    uint64_t count, start_ns, end_ns, median_ns;
    uint64_t launches, delay_ns; /* in all of them */
    uint64_t warm_up;            /* steps before those */
    double gpu_busy_share;
    double mean_operations; /* of a step's products, from a sample of the steps */
    struct lap_sum whole;   /* all but the last, whose end is a guess */
    uint64_t kernel_ns;     /* in those */
    SIDE_TABLE(double) kernel_shares;
    const char *marked_by;
    const struct kernel *kernel; /* the marker is one of these two */
    const struct scope *scope;
    const struct lap_history *history;
};

static inline void lap_sum_add(struct lap_sum *sum, struct lap_sum more)
{
    sum->laps += more.laps;
    sum->ns += more.ns;
    sum->busy_ns += more.busy_ns;
}

static inline bool steps_meet(const struct steps *steps, const struct occurrences *when)
{
    return when->last > steps->start_ns && when->first < steps->end_ns;
}

/* The share of a kernel's launches that fall in the steps, by its index. From a sample of them. */
static inline double steps_kernel_share(const struct steps *steps, size_t index)
{
    return *SIDE_READ(steps->kernel_shares, index);
}

/*
 * Whether a step begins with this event of a second reading of the trace. `replay` is the first
 * reading's. It keeps its state in `last_launch`, which starts as 0.
 */
bool steps_begin_with(const struct steps *steps, struct replay *replay, const struct event *event,
                      uint64_t *last_launch);

extern const struct analysis steps_analysis;
