/* How much of the GPU work was timed by events, how much estimated, and how far off that may be. */
#pragma once

#include "report/analyses/analysis.h"

struct shape_sample {
    const struct kernel *kernel;
    uint64_t timed, estimated, estimated_ns;
    uint64_t unknown;     /* of the estimated: with no time at all */
    double mean, squares; /* of the timed launches: the squares are of distances from the mean */
};

struct kernel_sample {
    uint64_t timed, estimated, unknown;
    uint64_t error_ns; /* of its total, at about 95% confidence; 0 if that has no bound */
    double variance;
};

struct estimates {
    uint64_t timed, estimated, unknown, error_ns; /* of kernels and graphs */
    uint64_t timed_copies, estimated_copies;
    uint64_t traced_nodes; /* of graphs, by CUPTI */
    SIDE_TABLE(struct shape_sample) by_shape;
    SIDE_TABLE(struct kernel_sample) by_kernel;
};

static inline const struct kernel_sample *estimates_of(const struct estimates *estimates,
                                                       const struct kernel *kernel)
{
    return SIDE_READ(estimates->by_kernel, kernel->index);
}

extern const struct analysis estimates_analysis;
