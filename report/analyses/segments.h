/*
 * Which frameworks' allocators were seen into, and what they held of the driver's memory. Only
 * PyTorch's says that itself, in its tensors' records. Any other's is known by its stacks.
 */
#pragma once

#include "report/analyses/tensors.h"

struct segments {
    const struct tensors *tensors;
    struct allocator_segments {
        bool is_seen; /* it has given or refused a tensor */
        uint64_t live_bytes, peak_bytes, live_on[TRACE_MAX_DEVICES];
    } of[ALLOCATORS];
    uint64_t held_at_failure; /* by the allocator that failed last, on that GPU */

    SIDE_TABLE(uint8_t) by_stack; /* its allocator plus 1, once that has been looked for */
};

extern const struct analysis segments_analysis;
extern const char *const allocator_names[ALLOCATORS];

/* The allocator that asks the driver for memory in this stack, or ALLOCATORS. */
enum tensor_allocator segments_allocator_in(const struct stack *stack);

/* Whether the stack's blocks are segments of an allocator whose tensors are seen. */
bool segments_are_seen_into(const struct segments *segments, const struct stack *stack);

/* The seen allocators, as "PyTorch and CuPy", or NULL. */
const char *segments_seen_names(const struct segments *segments, struct arena *arena);

/* The sum of the most that each of those held. 0 if it is not known. */
uint64_t segments_peak_bytes(const struct segments *segments);
