/*
 * A process as its job sees it. The job's analyses and rules read nothing else, so a figure that
 * they need is added here. Texts, stacks and findings are borrowed from the process.
 */
#pragma once

#include "report/rules/verdict.h"

/* Time spent at one place. */
struct rank_place {
    const char *label; /* NULL if there is none */
    const struct stack *stack;
    uint64_t ns;
};

/* What a job keeps of each process. It has a fixed size. */
struct rank {
    struct profile *profile; /* for the views; a later stage defines it */
    const char *name, *host, *ending;
    int32_t number; /* -1 if no launcher gave it one */
    uint32_t pid, job_size;
    bool is_active; /* it allocated or launched something */
    bool is_running, has_failed;
    unsigned unmet_needs;
    uint64_t started_unix_ns, ended_unix_ns;
    uint64_t wall_ns, active_ns, unrecorded_end_ns;
    uint64_t busy_ns, kernel_ns, waiting_ns, peak_bytes;
    uint64_t exchange_ns; /* in MPI while its GPU idled, or in kernels that communicate */

    /* Step after step, and not just in set-up. */
    struct {
        uint64_t steps; /* with those that warm up; 0 if there is no account of a step */
        uint64_t exchange_ns;
        uint64_t host_ns;            /* the program's own work while its GPU idled... */
        struct rank_place host_work; /* ...and the longest of it */
    } recurring;
    struct rank_place longest_kernel; /* of those that compute */

    /* The job's analyses set these. */
    bool is_slow, is_large, shares_gpu;
};

struct rank_kernel {
    const char *symbol, *name, *short_name;
    const struct stack *stack;
    uint64_t launches, ns;
};

struct rank_site {
    const char *label, *file;
    enum memory_kind memory;
    const struct stack *stack;
    uint64_t allocations, bytes, leaked_bytes, peak_bytes;
};

struct rank_gpu {
    unsigned ordinal;
    const char *uuid;
};

/* The lists are merged into the job's, and then dropped. */
struct rank_summary {
    struct rank rank;
    VEC(struct rank_kernel) kernels;
    VEC(struct rank_site) sites;
    VEC(struct rank_gpu) gpus;
    VEC(const struct finding *) findings;
    VEC(const char *) notes;
};

/* The lists are put in `arena`. */
struct rank_summary rank_summarize(struct arena *arena, const struct model *model,
                                   const struct verdict *verdict);
