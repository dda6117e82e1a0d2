/* CUDA's start-up, the loading of GPU code, and cuprof's own stretches of work. */
#pragma once

#include "report/analyses/analysis.h"

struct phase {
    enum span_kind kind;
    const char *name;
    uint64_t count, ns;
};

struct costly_load {
    uint64_t handle, ns;
    const char *name;
    const struct stack *stack;
    bool is_used;
};

enum { MAX_OPEN_SPANS = 16 };

struct startup {
    bool has_begun, is_eager;
    uint64_t before_ns;
    uint64_t own_start, own_end; /* of the newest stretch of cuprof's own work */
    uint64_t ns[SPAN_KINDS];     /* each moment belongs to the innermost span */
    struct map by_name;
    VEC(struct phase *) phases;
    VEC(struct costly_load) loads;
    uint64_t needless_jits, needless_jit_ns;
    const struct stack *jit_stack;

    struct open_span {
        uint64_t end;
        struct phase *phase;
        bool is_source;
        const struct stack *stack;
    } open[MAX_OPEN_SPANS];
    size_t open_count;
    uint64_t sampler_start_ns; /* how long the current event waits for PC sampling to start */
};

const char *startup_span_name(struct replay *replay, const struct record_span *span);
uint64_t startup_total_ns(const struct startup *startup);
uint64_t startup_own_ns(const struct startup *startup, const struct replay *replay);

/* The length of a call that has just ended, less CUPTI's set-up inside it. */
uint64_t startup_less_own(const struct startup *startup, uint64_t end, uint64_t duration);

extern const struct analysis startup_analysis;
