/* How long a sampled kernel would need at least, once some of its instructions are changed. */
#pragma once

#include "report/analyses/model.h"

/* All zeros for an instruction that stays as it is. */
struct instruction_change {
    double removed; /* the share of its runs that go */
    bool is_mended; /* its threads then use neighbouring addresses */
    double waste;   /* in the rule's own unit. The line with most is the one to name */
};

/* Each is a share of the kernel's present time. */
struct kernel_limits {
    double issue;   /* for the schedulers to issue its instructions */
    double banks;   /* for its passes through the L1 cache and shared memory */
    double special; /* for the special function units */
    double memory;  /* to move its data at the memory's peak */
    double latency; /* for its warps to start and wait for their loads, so many at a time */
};

/* `changes` has one for each instruction, or is NULL for the kernel as it is. */
struct kernel_limits kernel_limits_of(const struct model *model, const struct kernel_blame *blame,
                                      const struct instruction_change *changes);

/* The share of its time that a kernel with these limits would take. */
double kernel_limits_time(const struct kernel_limits *limits);

/* A sum over an instruction's known requests, as an amount for each cycle of a multiprocessor. */
double kernel_limits_per_cycle(const struct kernel_blame *blame, uint32_t index, uint64_t sum);

/* The share of the memory's peak that was measured while the kernel ran, or below 0. */
double kernel_limits_measured_memory(const struct model *model, const struct kernel_blame *blame);
