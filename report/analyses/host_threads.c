#include "report/analyses/host_threads.h"

/* A thread takes a free place near its own, or else that of the one that was seen longest ago. */
static struct host_thread *place_of(struct host_threads *threads, uint64_t id)
{
    enum { PLACES = 2048, PROBES = 8 };
    struct host_thread *oldest = NULL;

    for (uint64_t i = 0; i < PROBES && (!oldest || oldest->seen); i++) {
        size_t place = (id + i) % PLACES;
        struct host_thread *thread = SIDE_ENTRY(threads->charges->arena, threads->by_place, place);

        thread->place = place;
        if (thread->id == id)
            return thread;
        if (!oldest || thread->seen < oldest->seen)
            oldest = thread;
    }
    *oldest = (struct host_thread){id, oldest->place, .gap = UINT64_MAX, .calls = oldest->calls,
                                   .samples = oldest->samples};
    return oldest;
}

struct host_thread *host_threads_find(struct host_threads *threads, uint64_t id)
{
    struct host_thread *thread = threads->last_caller;

    if (!thread || thread->id != id)
        thread = place_of(threads, id);
    thread->seen = ++threads->sightings;
    if (thread->gap != threads->charges->gap) {
        VEC_EACH(call, thread->calls)
            (*call)->pending_ns = 0;
        thread->calls.count = thread->samples.count = thread->call_idle_ns = 0;
        thread->gap = threads->charges->gap;
        thread->was_sampled = thread->latest.period;
    }
    return thread;
}

void host_threads_enlist(struct host_threads *threads, struct host_thread *thread)
{
    enum { MAX_THREADS = 1024 };

    VEC_EACH(listed, threads->active)
        if (*listed == thread)
            return;
    if (threads->active.count < MAX_THREADS)
        VEC_PUSH(threads->charges->arena, threads->active, thread);
}

static void carry_thread(struct carry *carry, struct host_thread *thread)
{
    carry_anchor(carry, thread);
    CARRY(carry, thread, .id = &thread->id, .place = &thread->place, .seen = &thread->seen,
          .debt_ns = &thread->debt_ns, .call_start = &thread->call_start,
          .call_end = &thread->call_end, .call_idle_ns = &thread->call_idle_ns, .gap = &thread->gap,
          .call = &thread->call, .was_sampled = &thread->was_sampled);
    carry_check(carry, thread->call || !thread->call_end);
    CARRY_EVENT(carry, thread.latest, thread->latest);
    CARRY_VEC(carry, thread.calls, thread->calls, call)
        CARRY(carry, gap_call, .charge = call);
    CARRY_VEC(carry, thread.samples, thread->samples, sample)
        CARRY(carry, gap_sample, .time = &sample->time, .period = &sample->period,
              .charge = &sample->charge);
}

void host_threads_carry(struct carry *carry, struct host_threads *threads)
{
    CARRY(carry, threads, .sightings = &threads->sightings);
    CARRY_TABLE(carry, threads.by_place, threads->by_place, thread)
        carry_thread(carry, thread);
    CARRY_VEC(carry, threads.active, threads->active, thread)
        CARRY(carry, active_thread, .thread = thread);
    CARRY(carry, threads, .last_caller = &threads->last_caller);
}
