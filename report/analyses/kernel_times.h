/* How long kernels took: by kernel, by shape, by launching stack and by GPU. */
#pragma once

#include "report/analyses/analysis.h"

struct launch_stack {
    const struct stack *stack;
    uint64_t launches, ns;               /* of the launches whose stack was taken */
    uint64_t likely_launches, likely_ns; /* of the later ones that were like those */
};

struct shape_time {
    const struct record_shape *record;
    uint64_t launches, ns, device;
    struct launch_stack *last_stack;
};

struct kernel_time {
    uint64_t launches, ns, shortest, longest;
    bool is_graph;
    VEC(struct shape_time *) shapes;
    VEC(struct launch_stack *) stacks;
    const struct shape_time *main_shape;
    const struct stack *main_stack; /* NULL if no launch had one */
};

struct device_kernels {
    uint64_t launches, ns;
    const struct kernel *running;
    uint64_t running_until;
};

struct kernel_times {
    uint64_t launches, ns, last_launch;
    SIDE_TABLE(struct kernel_time) by_kernel;
    SIDE_TABLE(struct shape_time) by_shape;
    SIDE_TABLE(struct device_kernels) by_device;
    struct map stacks;
};

static inline const struct kernel_time *kernel_times_of(const struct kernel_times *times,
                                                        const struct kernel *kernel)
{
    return SIDE_READ(times->by_kernel, kernel->index);
}

extern const struct analysis kernel_times_analysis;
