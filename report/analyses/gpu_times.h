/* The GPU's own time by verdict, in a step if there are steady ones, and else in the run. */
#pragma once

#include "report/analyses/model.h"

struct gpu_times {
    uint64_t ns;
    VEC(struct judged_time) list; /* longest first */
};

struct gpu_times gpu_times_of(struct arena *arena, const struct model *model);
struct gpu_times gpu_times_of_run(struct arena *arena, const struct model *model);

/* The time of the kernels that no step launches, and the longest of them. Zeros if it is little. */
struct judged_kernel gpu_times_other_work(const struct model *model);
