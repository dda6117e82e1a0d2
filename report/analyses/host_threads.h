/* What each host thread has done in the gap that is open. A part of the analysis of idle time. */
#pragma once

#include "report/analyses/charges.h"

struct host_thread {
    uint64_t id, place, seen;
    uint64_t debt_ns; /* by which cuprof has delayed it since it last waited for the GPU */
    struct charge *call;
    uint64_t call_start, call_end, call_idle_ns;
    struct record_host_sample latest;
    uint64_t gap;     /* the one that the rest are from */
    bool was_sampled; /* before it */
    VEC(struct charge *) calls;
    VEC(struct gap_sample) samples;
};

struct host_threads {
    struct charges *charges;
    SIDE_TABLE(struct host_thread) by_place; /* bounded, since threads may come and go for ever */
    uint64_t sightings;
    VEC(struct host_thread *) active; /* those that are in a call, or were lately sampled */
    struct host_thread *last_caller;
};

/* Its calls and samples are those of the open gap. */
struct host_thread *host_threads_find(struct host_threads *threads, uint64_t id);

void host_threads_enlist(struct host_threads *threads, struct host_thread *thread);
void host_threads_carry(struct carry *carry, struct host_threads *threads);

static inline bool host_sample_is_recent(const struct record_host_sample *sample, uint64_t time)
{
    return sample->period && time <= sample->time + 2 * sample->period;
}

static inline bool host_thread_is_in_copy(const struct host_thread *thread)
{
    return thread->call && thread->call->call &&
           (thread->call->call->api == API_MEMCPY || thread->call->call->api == API_MEMCPY_ASYNC);
}
