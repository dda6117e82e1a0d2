/*
 * A process as its job sees it. The job's analyses and rules read nothing else, so a figure that
 * they need is added here. Texts, stacks and findings are borrowed from the process.
 */
#pragma once

#include "report/analyses/waiting.h"
#include "report/rules/verdict.h"

enum { RANK_PLACES = 6, RANK_LOOP_PARTS = 48 };

/* The host's time at a line, step after step and while the GPU idled; or a kernel's, from a line.
 */
struct rank_place {
    uint64_t key;      /* the same on every rank */
    const char *label; /* NULL if there is none */
    const struct stack *stack;
    const char *kernel; /* NULL for the host */
    uint64_t ns, launches;
    double threads; /* of all those launches */
};

/* A call of MPI or NCCL that a rank has entered. */
struct entered_call {
    const char *operation; /* NULL if there is none */
    const struct stack *stack;
    uint64_t flags, communicator, sequence, bytes;
};

/* What a job keeps of each process. It has a fixed size. parcel.c follows its pointers. */
struct rank {
    struct profile *profile; /* for the views, while it is in memory; a later stage defines it */
    const struct source *source; /* where to read it again; NULL if it is always in memory */
    const char *name, *host, *program, *ending;
    const char *gpus; /* their ordinals, or NULL */
    int32_t number;   /* -1 if no launcher gave it one */
    uint32_t pid, job_size;
    bool is_active; /* it allocated or launched something */
    bool is_running, has_failed, is_complete, is_simulated;
    bool saw_gpu, saw_calls, has_estimates, lacks_gpu_work, lacks_allocations;
    bool is_in_doubt;    /* with no finding, it would still get no clean bill */
    uint64_t suppressed; /* of its findings */
    unsigned unmet_needs;
    uint64_t started_unix_ns, ended_unix_ns;
    uint64_t loop_from_unix_ns, loop_to_unix_ns; /* its steps, or else all its GPU work */
    int8_t busy_percent[RANK_LOOP_PARTS];        /* along that; -1 if it is not known */
    uint64_t wall_ns, active_ns, unrecorded_end_ns;
    uint64_t busy_ns, kernel_ns, waiting_ns, peak_bytes;
    uint64_t exchange_ns; /* in MPI or NCCL, while its GPU had no other work */
    double clock_share;   /* of its GPU's top clock, while busy; 0 if it was not lowered */
    const char *throttle;

    struct {
        uint64_t count, median_ns;
        double gpu_busy_share;    /* of the whole loop, as a shared GPU's is */
        double steady_busy_share; /* without its pauses */
    } steps;

    /* Step after step, and not just in set-up. */
    struct {
        uint64_t steps; /* with those that warm up; 0 if there is no account of a step */
        uint64_t exchange_ns;
        uint64_t host_ns; /* the program's own work while its GPU idled */
    } recurring;
    struct rank_place longest[RANK_PLACES]; /* in falling order; the unused have no time */

    /* At the end of its trace. Only a process that still runs, or failed, has an unfinished call.
     */
    struct entered_call unfinished;
    uint64_t unfinished_ns;
    const struct stack *last_seen_at; /* its first thread; may be NULL */

    /* The job's analyses set these. */
    bool is_slow, is_large, shares_gpu;
    uint64_t likeness;
    const struct job_gpu *gpu; /* its first; NULL if it has none */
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
    const struct moments *moments;
};

struct rank_exchange {
    const struct exchange_row *row;
    struct exposed_time exposed;
    bool is_float32; /* as far as its kernel tells */
};

struct rank_communicator {
    uint64_t identity, members, entered;
};

/* The lists are merged into the job's, and then dropped. */
struct rank_summary {
    struct rank rank;
    VEC(struct rank_kernel) kernels;
    VEC(struct rank_site) sites;
    VEC(struct rank_gpu) gpus;
    VEC(struct rank_place) places;
    VEC(struct rank_exchange) exchanges;
    VEC(struct rank_communicator) communicators;
    VEC(struct entered_call) latest_calls; /* collectives */
    VEC(const struct finding *) findings;
    VEC(const char *) notes;
};
