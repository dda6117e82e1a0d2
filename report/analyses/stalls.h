/* PC samples from inside kernels: why their warps stall, and on which lines. */
#pragma once

#include "report/analyses/analysis.h"

struct tally {
    const char *name; /* a stall reason, or a place in the code */
    const struct record_instruction *instruction;
    const char *file; /* of a place, if it has line information */
    uint64_t samples;
    const char *reason; /* of a place: the stall that it had most */
    uint64_t reason_samples;
    struct record_samples first; /* of a place and a reason together */
};

struct kernel_stalls {
    uint64_t samples;
    VEC(struct tally *) reasons;
    VEC(struct tally *) places;
};

struct stalls {
    uint64_t samples, dropped, period;
    bool has_overflowed;
    SIDE_TABLE(struct kernel_stalls) by_kernel;
    struct map tallies;
    VEC(const struct tally *) pairs; /* of a place and a reason, which all else can be made from */
};

/* A stall reason in plain words. */
const char *stalls_explain(const char *reason);

extern const struct analysis stalls_analysis;
