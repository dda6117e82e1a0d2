/* What limits each kernel, and the GPU's busy time divided by that. docs/busy-gpu.md says how. */
#pragma once

#include "report/analyses/expectations.h"
#include "report/analyses/gpu_use.h"
#include "report/analyses/kernel_times.h"

enum bound {
    BOUND_UNJUDGED,
    BOUND_NONE, /* below every limit */
    BOUND_MEMORY,
    BOUND_ARITHMETIC,
    BOUND_TENSOR,
};

/* What a judgement rests on. */
enum basis {
    BASIS_NONE,
    BASIS_KERNEL, /* readings that speak for this kernel */
    BASIS_MIX,    /* readings of it together with kernels from which it cannot be told apart */
    BASIS_CODE,   /* readings of a mix, divided by what its kernels' code and calls can do */
};

/* All zeros if nothing is known. */
struct judgement {
    enum bound bound;
    enum basis basis;
    enum gauge busiest;
    double share[GAUGES]; /* of each unit's peak, while the work ran */
    double error[GAUGES]; /* the true share is very likely within this of that */
    bool knows_memory;    /* `own_memory` is the kernel's own share, whatever the basis */
    double own_memory;
};

/* The GPU's time under one judgement. Its shares are means over its kernels. */
struct judged_time {
    struct judgement judgement;
    bool is_copying; /* only copies and memsets ran, which are not judged here */
    uint64_t ns;
    VEC(struct judged_kernel {
        const struct kernel *kernel;
        uint64_t ns;
    })
    kernels; /* longest first */
};

struct bounds {
    const struct gpu_use *use;
    const struct kernel_times *kernels;
    struct expectations expectations;
    SIDE_TABLE(struct judgement) by_kernel;

    /* Longest first. They add up to the time in which any GPU was busy. */
    VEC(struct judged_time) times;
    uint64_t near_limit_ns, below_limits_ns, unjudged_ns, copying_ns;
};

/* Never NULL. Look at its basis before you take its shares for the kernel's own. */
static inline const struct judgement *bounds_of(const struct bounds *bounds,
                                                const struct kernel *kernel)
{
    return SIDE_READ(bounds->by_kernel, kernel->index);
}

static inline bool judgement_is_own(const struct judgement *judgement)
{
    return judgement->basis == BASIS_KERNEL || judgement->basis == BASIS_CODE;
}

static inline bool judgement_is_near_limit(const struct judgement *judgement)
{
    return judgement->bound > BOUND_NONE;
}

/* Whether its share of this unit is known closely enough to be shown. */
bool judgement_knows(const struct judgement *judgement, enum gauge gauge);

/* The share of the busiest unit. */
static inline double judgement_share(const struct judgement *judgement)
{
    return judgement->share[judgement->busiest];
}

/* "memory", "none" and so on, as JSON has them. NULL if it was not judged. */
const char *bounds_name(enum bound bound);

/* "kernel", "mix" or "code"; NULL for none. */
const char *bounds_basis_name(enum basis basis);

/* Of a gauge that can be the busiest: "fp32" and so on, and for people "float units". */
const char *bounds_gauge_name(enum gauge gauge);
const char *bounds_gauge_words(enum gauge gauge);

/* "memory at 88%", "below every limit", "not judged" or "copies". */
const char *bounds_words(struct arena *arena, const struct judged_time *time);

/* Why some of the GPU's time was not judged, as a clause in lower case. */
const char *bounds_why_unjudged(const struct bounds *bounds, const struct replay *replay);

/* For qsort over judged kernels, and over judged times: longest first. */
int bounds_by_kernel_time(const void *left, const void *right);
int bounds_by_time(const void *left, const void *right);

extern const struct analysis bounds_analysis;
