/* Blocks inside a framework's allocator, by line: at their peak, and when memory ran out. */
#pragma once

#include "report/analyses/kernel_times.h"
#include "report/analyses/tensor_kinds.h"

struct tensor_line {
    const struct stack *stack;
    uint64_t allocations, bytes, live_bytes, live_blocks;
    uint64_t at_peak, peak_seen; /* `at_peak` holds for the peak with the number `peak_seen` */
    uint64_t at_failure;
    uint64_t high_bytes, high_blocks;
    uint64_t rises, first_rise, last_rise,
        launches_at_rise; /* of `high_bytes`, with GPU work between */
};

struct tensors {
    const struct kernel_times *kernels;
    VEC(struct tensor_line *) lines;
    uint64_t live_bytes, peak_bytes, peaks;
    uint64_t reserved_bytes, peak_reserved_bytes; /* what the allocator holds, in use or not */
    uint64_t first_time, last_time;
    uint64_t failures;
    struct record_tensor_failed failure; /* the last */
    struct tensor_kinds kinds;

    uint64_t reserved_on[TRACE_MAX_DEVICES];
    SIDE_TABLE(struct tensor_line) by_line;
    struct live_tensor *live, *spare;
};

extern const struct analysis tensors_analysis;
