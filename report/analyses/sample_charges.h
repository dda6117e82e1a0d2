/* What a sample of a host thread is charged to. A part of the analysis of idle time. */
#pragma once

#include "report/analyses/host_threads.h"

struct stack_charges {
    struct charge *by_state[THREAD_STATES];
};

struct sample_charges {
    struct host_threads *threads;
    SIDE_TABLE(struct stack_charges) by_stack;
};

/*
 * That may be another thread's line, if the sampled one waits for it or works for it. NULL if a
 * running thread's sample has no stack.
 */
struct charge *sample_charges_find(struct sample_charges *sampled, struct replay *replay,
                                   const struct record_host_sample *sample);
