#include "report/analyses/tracing_cost.h"

/*
 * CUPTI's part of a traced launch call, in percent, and the call's length where it was not timed.
 * docs/benchmarks.md has the measurement.
 */
enum { CUPTI_PERCENT = 29, USUAL_LAUNCH_NS = 5500 };

/* A blocking download also waits for the timestamp that tracing has the GPU write after it. */
enum { DOWNLOAD_PERCENT = 250 };

/* A tensor's allocation or free, with what its hook takes out of the framework's caches. */
enum { TENSOR_NS = 500 };

/* Without CUPTI: what a launch costs when it is only counted, and when it is timed. */
enum { COUNTING_NS = 200, EVENTS_NS = 4000 };

/* The driver queues about this many launches. A host that is further ahead waits, and loses
 * nothing. */
enum { QUEUED_LAUNCHES = 1024 };

static uint64_t launch_call_ns(const struct tracing_cost *cost)
{
    return cost->launch_call_ns ? cost->launch_call_ns : USUAL_LAUNCH_NS;
}

static void add_debt(struct host_thread *thread, uint64_t ns)
{
    if (thread->debt_ns < QUEUED_LAUNCHES * larger(ns, USUAL_LAUNCH_NS * CUPTI_PERCENT / 100))
        thread->debt_ns += ns;
}

static uint64_t cost_of(const struct tracing_cost *cost, const struct host_thread *thread,
                        const struct event *event)
{
    uint64_t ns = launch_call_ns(cost) * CUPTI_PERCENT / 100;

    if (event->work.flags & WORK_IN_GRAPH)
        return 0;
    if (event->work.flags & (WORK_ESTIMATED | WORK_TIMED_BY_EVENTS))
        return event->work.flags & WORK_ESTIMATED ? COUNTING_NS : EVENTS_NS;
    if (event->type != RECORD_COPY || !host_thread_is_in_copy(thread))
        return ns;
    if (event->record->copy.direction == COPY_DTOH)
        ns = ns * DOWNLOAD_PERCENT / 100;
    return smaller(ns, (thread->call_end - thread->call_start) * CUPTI_PERCENT / 100);
}

uint64_t tracing_cost_add_work(const struct tracing_cost *cost, struct host_thread *thread,
                               const struct event *event)
{
    uint64_t ns = cost_of(cost, thread, event);

    add_debt(thread, ns);
    return ns;
}

void tracing_cost_add_timed_launch(struct tracing_cost *cost, struct host_threads *threads,
                                   const struct record_launch_cost *launch)
{
    enum { SMOOTHING = 16 };

    if (launch->duration > LONGEST_LAUNCH_NS)
        return;
    cost->launch_call_ns = (launch_call_ns(cost) * (SMOOTHING - 1) + launch->duration) / SMOOTHING;
    host_threads_find(threads, launch->thread)->debt_ns += launch->own;
}

/* Its record names no thread. A framework allocates where it launches. */
void tracing_cost_add_tensor(struct host_threads *threads, const struct replay *replay)
{
    if (threads->last_caller)
        add_debt(threads->last_caller,
                 replay_measured(replay, MEASURED_BY_EVENTS) ? COUNTING_NS : TENSOR_NS);
}
