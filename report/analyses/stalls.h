/* PC samples from inside kernels: why their warps stall, and on which lines. */
#pragma once

#include "report/analyses/analysis.h"
#include "report/symbols/inlined.h"

struct tally {
    const char *name; /* a stall reason, or a place in the code */
    const struct record_instruction *instruction;
    const char *file; /* of a place, if it has line information */
    uint64_t samples;
    const char *reason; /* of a place: the stall that it had most */
    uint64_t reason_samples;
    const struct tally *whole_line; /* of a place: its line, whoever called it */
    const struct frame *caller;     /* of an inlined place: the user's line above it, if any */
    const struct stack *stack;      /* of a place: that of its hottest instruction */
    uint64_t stack_samples;
};

struct kernel_stalls {
    uint64_t samples;
    VEC(struct tally *) reasons;
    VEC(struct tally *) places;
    VEC(const struct record_samples *) sums; /* its own of those below */
};

struct stalls {
    uint64_t samples, dropped, period;
    bool has_overflowed;
    SIDE_TABLE(struct kernel_stalls) by_kernel;
    struct map tallies;
    struct inlined_calls inlined;
    VEC(const struct record_samples *) sums; /* by instruction and reason; all else follows */
};

/* A stall reason in plain words. */
const char *stalls_explain(const char *reason);

extern const struct analysis stalls_analysis;
