/*
 * Charges every moment in which no GPU works. A gap belongs to the thread whose work ends it: to
 * the CUDA calls that it was in, to cuprof's cost on its calls, and for the rest to its samples.
 */
#pragma once

#include "report/analyses/sample_charges.h"
#include "report/analyses/startup.h"
#include "report/analyses/tracing_cost.h"

/* How the gap before a piece of GPU work was spent. */
struct gap_parts {
    uint64_t call_ns, own_ns, host_ns, launch_ns;
    uint64_t span_ns;      /* loading code and the like, which is in none of those */
    uint64_t compiling_ns; /* roughly, and as a part of the others */
    const struct stack *compiling_stack;
};

struct known_charge {
    struct charge *charge;
};

struct idle {
    const struct calls *calls;
    const struct startup *startup;
    struct charges charges;
    uint64_t swept, busy_ns, gap_ns;
    uint64_t delay_ns;             /* by which cuprof's cost on calls lengthened gaps */
    uint64_t busy_until, span_end; /* before the current event */
    struct tracing_cost tracing;
    struct host_threads threads;
    const struct stack *load_stack; /* of a load from which nothing has been launched yet */
    uint64_t load_time;

    struct charge *fixed[ACTIVITIES];                  /* those with no stack */
    SIDE_TABLE(struct known_charge) by_call, by_ender; /* the latest of each, to spare the map */
    struct sample_charges sampled;
    struct {
        uint64_t end;
        struct charge *charge;
    } spans[MAX_OPEN_SPANS];
    size_t span_count;
    bool is_exiting; /* the sampler has stopped, and CUDA is shutting down */
    struct gap_parts open;
    struct gap_parts
        closed; /* if the current event is GPU work; zeros when no gap came before it */
};

/* After the sampler was held up, a sample at a new line does not speak for all that time. */
uint64_t idle_believable_period(struct replay *replay, const struct record_host_sample *before,
                                const struct record_host_sample *sample);

extern const struct analysis idle_analysis;
