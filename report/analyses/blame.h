/*
 * Moves each PC sample from the instruction at which a warp stalled to the one that it waited for,
 * and works out how often each instruction ran. docs/slow-kernels.md says how.
 *
 * All figures are shares and rates. Samples have no exact time, so they cover the whole run even
 * under a cut, and only such figures still hold for a part of it.
 */
#pragma once

#include "report/analyses/kernel_blame.h"
#include "report/analyses/kernel_times.h"
#include "report/analyses/stalls.h"

struct blame {
    const struct stalls *stalls;
    const struct kernel_times *times;
    struct inlined_calls inlined;
    VEC(const struct kernel_blame *) kernels; /* the most sampled first */
};

/* NULL if the kernel has few samples or little of the time, or the trace lacks its code. */
const struct kernel_blame *blame_of(const struct blame *blame, const struct kernel *kernel);

/* The mean number of a warp's threads that run an instruction, at most; 0 if unknown. */
double blame_active_lanes(const struct kernel_blame *blame);

extern const struct analysis blame_analysis;
