/* The GPU's time by a model's layer and by phase. It is the sum of kernels' and copies' own times.
 */
#pragma once

#include "report/analyses/steps.h"

/* What one stack in a framework asked of one kernel, or copied. */
struct model_work {
    const struct stack *stack;
    const struct kernel *kernel; /* NULL for copies */
    uint64_t count, ns, replayed_ns;
    uint64_t first, last; /* starts on the GPU */
};

struct work_of_kernel {
    VEC(const struct model_work *) list;
};

struct layer_time {
    uint64_t by_phase[PHASES];
    uint64_t ns, own_ns;               /* with and without the layers inside it */
    uint64_t compiled_ns, replayed_ns; /* parts of `ns` in which no layers can be told apart */
};

struct layer_times {
    const struct steps *steps;
    VEC(struct model_work *) work;
    uint64_t ns; /* of all the process's work */
    struct map by_key;
    SIDE_TABLE(struct work_of_kernel) by_kernel;

    /* Once finished. */
    SIDE_TABLE(struct layer_time) by_layer;
    struct layer_time whole; /* whose own time is that outside any layer */
    uint64_t in_a_step[PHASES];
};

/* The part of its time that falls in one steady step, on average. 0 if there are no steps. */
uint64_t layer_times_in_a_step(const struct steps *steps, const struct model_work *work);

extern const struct analysis layer_times_analysis;
