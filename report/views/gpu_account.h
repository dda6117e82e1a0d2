/* The GPU's own time by verdict, in a step if there are steady ones, and else in the run. */
#pragma once

#include "report/analyses/model.h"
#include "report/views/account_line.h"

struct gpu_times {
    uint64_t ns;
    VEC(struct judged_time) list; /* longest first */
};

struct gpu_times gpu_account_times(struct arena *arena, const struct model *model);
struct gpu_times gpu_account_run_times(struct arena *arena, const struct model *model);

/* The time of the kernels that no step launches, and the longest of them. Zeros if it is little. */
struct judged_kernel gpu_account_other_work(const struct model *model);

/* Kernels are given with their shares of `whole_ns`. */
struct account_line gpu_account_line(struct arena *arena, const struct model *model,
                                     const struct judged_time *time, uint64_t whole_ns);
