/*
 * Estimates by how much cuprof has delayed each host thread, and adds that to its `debt_ns`. A part
 * of the analysis of idle time, which takes the debt out of the gaps that follow.
 */
#pragma once

#include "report/analyses/host_threads.h"

/* A longer launch call was held up by a full queue or by loading. */
enum { LONGEST_LAUNCH_NS = 25000 };

struct tracing_cost {
    uint64_t launch_call_ns; /* of late */
};

/* Returns the cost of tracing this kernel or copy, which `thread` gave to the GPU. */
uint64_t tracing_cost_add_work(const struct tracing_cost *cost, struct host_thread *thread,
                               const struct event *event);

void tracing_cost_add_timed_launch(struct tracing_cost *cost, struct host_threads *threads,
                                   const struct record_launch_cost *launch);
void tracing_cost_add_tensor(struct host_threads *threads, const struct replay *replay);
