/*
 * Where the wall time went, in entries that never overlap. Host time is grouped under the line at
 * which the code that drives the GPU turned to something else, since that is what a user can
 * change.
 */
#pragma once

#include "report/analyses/idle.h"
#include "report/analyses/steps.h"

struct entry {
    enum activity activity;
    const char *call;          /* of CUDA or a library, or the compiler's name; may be NULL */
    enum api api;              /* of a recorded call */
    const char *label;         /* NULL if it has none */
    const struct stack *stack; /* the heaviest */
    const char *hottest;       /* the user's line or function below the label that took most... */
    uint64_t hottest_ns;       /* ...and how much */
    uint64_t ns;
    uint64_t recurring_ns;   /* of that, step after step and not just in set-up */
    uint64_t early_ns;       /* at the steps' stacks, but before the first steady step */
    struct occurrences when; /* of the recurring part */
    VEC(const struct charge *) charges;
};

struct account {
    const struct idle *idle;
    const struct steps *steps;
    const struct kernel_times *kernels;
    VEC(struct entry *) entries; /* largest first */
    uint64_t by_activity[ACTIVITIES];
    SIDE_TABLE(uint64_t) by_line; /* calls and host work, by the user's innermost line */

    SIDE_TABLE(uint64_t) early_by_charge;

    /* The host's part of brief gaps, and how much of it went on getting to the next launch. */
    uint64_t brief_ns, dispatch_ns;
    uint64_t early_host_ns; /* the program's own work before its first CUDA call */
};

/* A charge's time in the main loop, or in another that runs as often, less what warming up took. */
uint64_t account_recurring_ns(const struct account *account, const struct charge *charge);

/* A charge's time in gaps that steady steps repeat, and the fewest of them that could hold it. */
struct steady_part {
    uint64_t ns, gaps;
};

struct steady_part account_steady_part(const struct account *account, const struct charge *charge);

void account_sort(struct account *account);

/* Loading, imports, starting CUDA or MPI, and exiting. */
bool account_is_set_up(enum activity activity);
uint64_t account_set_up_ns(const struct account *account);

/* "host", "blocked", "cuda-call" and so on. */
const char *account_kind(enum activity activity);

/* "host code", "file I/O" and so on. */
const char *account_words(enum activity activity);

extern const struct analysis account_analysis;
