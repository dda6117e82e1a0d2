/*
 * The main loop. A kernel that comes back after the same number of launches each time marks the
 * steps. Where none does, a repeating NVTX range may.
 */
#pragma once

#include "report/analyses/kernel_times.h"

enum { FIRST_LAPS = 16 };

/* From one launch of a kernel, or start of a range, to the next. */
struct lap {
    uint64_t start, ns, launches;
    uint64_t busy_before;
};

struct marker {
    const char *name;
    uint64_t count, correlation;
    struct lap first, latest; /* only their starts: `launches` counts all before them */
    VEC(struct lap) opening;  /* up to FIRST_LAPS, among which the warm-up ends */
    VEC(struct lap) sample;   /* a fair one, of bounded size */
};

struct steps {
    const struct kernel_times *kernels;
    SIDE_TABLE(struct marker) by_kernel;
    SIDE_TABLE(struct marker) by_scope;
    uint64_t random;

    /* Once finished. The count is 0 if there is no loop. */
    uint64_t count, start_ns, end_ns, median_ns;
    double gpu_busy_share;
    const char *marked_by;
};

extern const struct analysis steps_analysis;
