/* What a DataLoader's workers did while the program kept waiting for them. Times are all workers'.
 */
#pragma once

#include "report/analyses/analysis.h"

struct worker_line {
    const char *label;         /* the user's line, or with none the library's */
    const struct stack *stack; /* the heaviest */
    uint64_t ns, heaviest_ns;
    const char *hottest; /* the library's function below the user's line that took most, or NULL */
    uint64_t hottest_ns;
};

struct loader_workers {
    uint64_t stage_ns[WORKER_STAGES];
    uint64_t first_start_ns; /* of the time spent starting, that before `have_started` */
    bool have_started;
    uint64_t started_in_a_row, latest_count; /* of samples, and of workers */
    uint64_t samples;                        /* apart from that first start */
    uint64_t runnable_ns, cpu_ns, cores;     /* the first two while they fetched */
    SIDE_TABLE(uint64_t) by_stack;           /* time spent fetching */
    SIDE_TABLE(uint64_t) by_count;           /* time, by how many were at work */

    /* Once finished. */
    uint64_t count;                  /* the usual number; 0 if none was seen */
    VEC(struct worker_line *) lines; /* largest first */
};

static inline uint64_t loader_workers_ns(const struct loader_workers *workers)
{
    return workers->stage_ns[WORKER_FETCHING] + workers->stage_ns[WORKER_IDLE] +
           workers->stage_ns[WORKER_STARTING];
}

extern const struct analysis loader_workers_analysis;
