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
    CARRY_ANCHOR(carry, host_thread, thread);
    CARRY(carry, &thread->id, &thread->place, &thread->seen, &thread->debt_ns, &thread->call_start,
          &thread->call_end, &thread->call_idle_ns, &thread->gap);
    (void)CARRY_LINK_OR_NULL(carry, charge, thread->call);
    CARRY_RECORD(carry, RECORD_HOST_SAMPLE, thread->latest);
    CARRY_VEC(carry, thread->calls, call)
        CARRY_LINK(carry, charge, *call);
    CARRY_VEC(carry, thread->samples, sample) {
        CARRY(carry, &sample->time, &sample->period);
        (void)CARRY_LINK_OR_NULL(carry, charge, sample->charge);
    }
}

void host_threads_carry(struct carry *carry, struct host_threads *threads)
{
    CARRY(carry, &threads->sightings);
    CARRY_TABLE(carry, threads->by_place, thread)
        carry_thread(carry, thread);
    CARRY_VEC(carry, threads->active, thread)
        CARRY_LINK(carry, host_thread, *thread);
    (void)CARRY_LINK_OR_NULL(carry, host_thread, threads->last_caller);
}
