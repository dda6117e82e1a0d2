#include "report/analyses/idle.h"

#include "report/symbols/xla.h"

#define LONGEST_TUNING_PAUSE_NS (100 * NS_PER_MS)

static struct charge *fixed(struct idle *idle, struct replay *replay, enum activity activity)
{
    if (!idle->fixed[activity])
        idle->fixed[activity] =
            charges_find(&idle->charges, activity, replay_stack(replay, 0), NULL, 0);
    return idle->fixed[activity];
}

static void add_fixed(struct idle *idle, struct replay *replay, enum activity activity, uint64_t ns)
{
    if (ns)
        charges_add(&idle->charges, fixed(idle, replay, activity), ns, idle->swept);
}

static void add_pending(struct replay *replay, struct host_thread *thread, struct charge *call,
                        uint64_t ns)
{
    if (ns && !call->pending_ns)
        VEC_PUSH(&replay->arena, thread->calls, call);
    call->pending_ns += ns;
}

static void sweep_calls(struct idle *idle, struct replay *replay, uint64_t until)
{
    idle->gap_ns += until - idle->swept;
    for (size_t i = idle->threads.active.count; i-- > 0;) {
        struct host_thread *thread = idle->threads.active.at[i];
        uint64_t ns = since(idle->swept, smaller(until, thread->call_end));

        if (ns) {
            add_pending(replay, host_threads_find(&idle->threads, thread->id), thread->call, ns);
            thread->call_idle_ns += ns;
        } else if (!host_sample_is_recent(&thread->latest, until)) {
            idle->threads.active.at[i] = idle->threads.active.at[--idle->threads.active.count];
        }
    }
}

static void note_compiling(struct gap_parts *parts, const struct charge *charge, uint64_t ns)
{
    if (charge && charge->activity == DOING_COMPILING) {
        parts->compiling_ns += ns;
        parts->compiling_stack = charge->stack;
    }
}

/* Charges the time from `swept` on, as far as one thing fills it. Returns how far that is. */
static uint64_t sweep(struct idle *idle, struct replay *replay, uint64_t until)
{
    const struct cut *cut = &replay->coverage.cut;
    uint64_t from = idle->swept, busy_until = timelines_busy_until(&replay->timelines);

    if (from < cut->from)
        return smaller(until, cut->from);
    if (!replay->coverage.is_open || from >= cut->to)
        return until;
    until = smaller(until, cut->to);
    if (from < busy_until) {
        idle->busy_ns += smaller(until, busy_until) - from;
        return smaller(until, busy_until);
    }
    while (idle->span_count && idle->spans[idle->span_count - 1].end <= from)
        idle->span_count--;
    if (replay->stepped_aside_ns) {
        add_fixed(idle, replay, DOING_UNEXPLAINED, until - from);
    } else if (idle->span_count) {
        struct charge *charge = idle->spans[idle->span_count - 1].charge;

        until = smaller(until, idle->spans[idle->span_count - 1].end);
        charges_add(&idle->charges, charge, until - from, from);
        note_compiling(&idle->open, charge, until - from);
        idle->open.span_ns += until - from;
        idle->span_end = until;
    } else if (idle->is_exiting) {
        add_fixed(idle, replay, DOING_EXIT, until - from);
    } else {
        sweep_calls(idle, replay, until);
    }
    return until;
}

static HOT void advance(void *state, struct replay *replay, uint64_t time)
{
    struct idle *idle = state;

    while (idle->swept < time)
        idle->swept = sweep(idle, replay, time);
}

static void open_span(struct idle *idle, uint64_t end, struct charge *charge)
{
    while (idle->span_count && idle->spans[idle->span_count - 1].end <= idle->swept)
        idle->span_count--;
    if (idle->span_count == MAX_OPEN_SPANS)
        return;
    idle->spans[idle->span_count].end = end;
    idle->spans[idle->span_count++].charge = charge;
}

static void on_span(struct idle *idle, struct replay *replay, const struct record_span *span)
{
    static const enum activity activities[SPAN_KINDS] = {
        [SPAN_DRIVER] = DOING_CUDA_START, [SPAN_CONTEXT] = DOING_CUDA_START,
        [SPAN_LOAD] = DOING_LOADING,      [SPAN_JIT] = DOING_COMPILING,
        [SPAN_OWN] = DOING_CUPROF,
    };
    const struct stack *stack = replay_stack(replay, span->stack);

    idle->is_exiting |= (span->flags & SPAN_AT_EXIT) != 0;

    while (idle->span_count && idle->spans[idle->span_count - 1].end <= span->time)
        idle->span_count--;
    if (!span->stack && idle->span_count)
        stack = idle->spans[idle->span_count - 1].charge->stack;

    /* The driver loads a module's kernels at their first use, but the line to change loads it. */
    if (span->kind == SPAN_LOAD && !(span->flags & SPAN_LAZY)) {
        idle->load_stack = span->stack ? stack : NULL;
        idle->load_time = span->time;
    } else if (span->kind == SPAN_LOAD && idle->load_stack) {
        stack = idle->load_stack;
    }
    open_span(idle, span->time + span->duration,
              charges_find(&idle->charges, activities[span->kind], stack, NULL, 0));
}

static struct charge *charge_of_call(struct idle *idle, const struct host_thread *thread)
{
    const struct call_totals *call = idle->calls->current;
    struct charge **latest = &SIDE_ENTRY(idle->charges.arena, idle->by_call, call->index)->charge;

    if (!*latest || (*latest)->thread != thread->place)
        *latest = charges_find(&idle->charges,
                               api_is_exchange(call->api) ? DOING_COMMUNICATION : DOING_CUDA_CALL,
                               call->stack, call, thread->place);
    return *latest;
}

static void on_call(struct idle *idle, struct replay *replay, const struct record_call *call)
{
    struct host_thread *thread = idle->threads.last_caller =
        host_threads_find(&idle->threads, call->thread);
    bool waits = api_can_wait(call->api) && call->api != API_MEMCPY_ASYNC &&
                 replay->timelines.any.busy_until > call->time;

    thread->debt_ns = waits ? 0 : thread->debt_ns + call->own;

    /* A call inside a capture is part of the capture. */
    if (call->time + call->duration <= thread->call_end)
        return;
    thread->call = charge_of_call(idle, thread);
    thread->call_start = call->time;
    thread->call_end = call->time + call->duration;
    thread->call_idle_ns = 0;
    host_threads_enlist(&idle->threads, thread);
}

/* An allocation is recorded at its end, so its time has been swept already. */
static void on_alloc(struct idle *idle, struct replay *replay, const struct record_alloc *alloc)
{
    struct host_thread *thread = idle->threads.last_caller =
        host_threads_find(&idle->threads, alloc->thread);
    uint64_t start = since(alloc->duration, alloc->time);

    if (thread->call_end >= alloc->time)
        return;
    add_pending(
        replay, thread, charge_of_call(idle, thread),
        smaller(startup_less_own(idle->startup, alloc->time, alloc->duration), idle->gap_ns));
    while (thread->samples.count && thread->samples.at[thread->samples.count - 1].time >= start)
        thread->samples.count--;
}

uint64_t idle_believable_period(struct replay *replay, const struct record_host_sample *before,
                                const struct record_host_sample *sample)
{
    enum { FASTEST_GROWTH = 8 };
    uint64_t longest = larger(FASTEST_GROWTH * before->period, 50 * NS_PER_MS);

    return sample->period <= longest || replay_stack(replay, before->stack)->line ==
                                            replay_stack(replay, sample->stack)->line
               ? sample->period
               : longest;
}

static void on_sample(struct idle *idle, struct replay *replay,
                      const struct record_host_sample *sample)
{
    struct host_thread *thread = host_threads_find(&idle->threads, sample->thread);
    bool is_in_span = idle->span_count && idle->spans[idle->span_count - 1].end > sample->time;
    uint64_t period = idle_believable_period(replay, &thread->latest, sample);
    uint64_t unseen = since(period, smaller(sample->period, idle->gap_ns));

    thread->latest = *sample;
    host_threads_enlist(&idle->threads, thread);
    if (sample->time < timelines_busy_until(&replay->timelines) ||
        sample->time < thread->call_end || is_in_span || !replay->coverage.is_open)
        return;
    if (unseen)
        VEC_PUSH(&replay->arena, thread->samples, (struct gap_sample){sample->time, unseen});
    VEC_PUSH(&replay->arena, thread->samples,
             (struct gap_sample){sample->time, period,
                                 sample_charges_find(&idle->sampled, replay, sample)});
}

/* Returns their time. A wait that began once the work was handed over is not why the GPU idled. */
static uint64_t settle_calls(struct idle *idle, struct host_thread *thread, uint64_t launched)
{
    uint64_t total = 0;

    if (thread->call && thread->call_start > launched + 1)
        thread->call->pending_ns = since(thread->call_idle_ns, thread->call->pending_ns);
    VEC_EACH(call, thread->calls) {
        uint64_t ns = smaller((*call)->pending_ns, idle->gap_ns - total);

        if (ns)
            charges_add(&idle->charges, *call, ns, idle->swept);
        (*call)->pending_ns = 0;
        total += ns;
    }
    return total;
}

static uint64_t sampled_ns(const struct host_thread *thread)
{
    uint64_t ns = 0;

    VEC_EACH(sample, thread->samples)
        ns += sample->period;
    return ns;
}

/*
 * A thread that is new, or not sampled, was most likely started by the first. Counts of samples do
 * not tell: without perf events, a running thread has far fewer than a blocked one.
 */
static bool was_absent(const struct host_thread *thread, const struct host_thread *first)
{
    return !thread->was_sampled && first->samples.count > 2 &&
           sampled_ns(first) > 2 * (sampled_ns(thread) + first->latest.period);
}

static void settle_host(struct idle *idle, struct replay *replay, const struct host_thread *thread,
                        uint64_t launched, struct charge *otherwise)
{
    const struct host_thread *first =
        host_threads_find(&idle->threads, replay->header.identity.pid);
    const struct host_thread *sampled = was_absent(thread, first) ? first : thread;
    size_t count = sampled->samples.count;

    while (count && sampled->samples.at[count - 1].time > launched)
        count--;
    for (size_t i = 0; i < count; i++)
        note_compiling(&idle->open, sampled->samples.at[i].charge, sampled->samples.at[i].period);
    if (idle->open.host_ns)
        charges_divide(&idle->charges, idle->open.host_ns, sampled->samples.at, count, otherwise,
                       idle->swept);
}

/* Unlike a launch, a copy's call is recorded, so the cost of tracing it lies in its time. */
static void take_own_from_copy(struct idle *idle, struct host_thread *thread, uint64_t cost)
{
    uint64_t ns =
        smaller(smaller(cost, thread->debt_ns), smaller(thread->call->pending_ns, idle->gap_ns));

    thread->call->pending_ns -= ns;
    thread->debt_ns -= ns;
    idle->gap_ns -= ns;
    idle->open.own_ns = ns;
}

/* `launched` is when the thread gave the GPU work again, and `dry_since` when it had run out. */
static void close_gap(struct idle *idle, struct replay *replay, struct host_thread *thread,
                      uint64_t dry_since, uint64_t launched, struct charge *otherwise)
{
    struct gap_parts *parts = &idle->open;
    bool launch_is_recorded = thread->call && thread->call_start <= launched + 1;
    uint64_t handed_over = launch_is_recorded ? larger(launched, thread->call_end) : launched;

    parts->call_ns = settle_calls(idle, thread, launched);

    uint64_t rest = idle->gap_ns - parts->call_ns;

    parts->launch_ns =
        smaller(rest, since(larger(handed_over, larger(dry_since, idle->span_end)), idle->swept));
    parts->host_ns = rest - parts->launch_ns;

    /* Work that was queued well ahead would not have started sooner without cuprof. */
    bool was_queued = launched + LONGEST_LAUNCH_NS < dry_since;
    uint64_t from_host = was_queued ? 0 : smaller(thread->debt_ns, parts->host_ns);
    uint64_t from_launch = was_queued ? 0 : smaller(thread->debt_ns - from_host, parts->launch_ns);

    parts->own_ns += from_host + from_launch;
    parts->host_ns -= from_host;
    parts->launch_ns -= from_launch;
    thread->debt_ns -= from_host + from_launch;
    idle->delay_ns += parts->own_ns;
    add_fixed(idle, replay, DOING_CUPROF, parts->own_ns);
    add_fixed(idle, replay, was_queued ? DOING_QUEUED : DOING_LAUNCHING, parts->launch_ns);
    settle_host(idle, replay, thread, launched, otherwise);
}

/*
 * Who gets the part of a gap that no sample explains. XLA tunes on threads of its own, with pauses
 * too brief for samples. A longer gap may have begun before the compiler did.
 */
static struct charge *charge_of_ender(struct idle *idle, struct replay *replay,
                                      const struct stack *stack)
{
    struct charge **ender = &SIDE_ENTRY(&replay->arena, idle->by_ender, stack->id)->charge;

    if (stack->line->location.is_trial && idle->gap_ns <= LONGEST_TUNING_PAUSE_NS)
        FRAMES_EACH(frame, stack->frames)
            if (xla_is_tuner(frame->function))
                return charges_find(&idle->charges, DOING_COMPILING, stack, NULL, 0);
    if (!*ender)
        *ender = charges_find(&idle->charges, DOING_UNSAMPLED, stack, NULL, 0);
    return *ender;
}

static void on_work(struct idle *idle, struct replay *replay, const struct event *event)
{
    const struct gpu_work *work = &event->work;
    uint64_t id = work->thread                ? work->thread
                  : idle->threads.last_caller ? idle->threads.last_caller->id
                                              : replay->header.identity.pid;
    struct host_thread *thread = idle->threads.last_caller = host_threads_find(&idle->threads, id);
    uint64_t cost = tracing_cost_add_work(&idle->tracing, thread, event);
    bool ends_gap = idle->gap_ns > 0;

    if (work->launched > idle->load_time)
        idle->load_stack = NULL;
    if (ends_gap) {
        struct charge *ender = charge_of_ender(idle, replay, replay_stack(replay, work->stack));

        if (event->type == RECORD_COPY && host_thread_is_in_copy(thread) &&
            work->launched + LONGEST_LAUNCH_NS >= idle->busy_until)
            take_own_from_copy(idle, thread, cost);
        close_gap(idle, replay, thread, idle->busy_until, work->launched, ender);
    }
    if (work->is_exchange)
        open_span(idle, work->start + work->duration, charge_of_call(idle, thread));
    idle->busy_until = timelines_busy_until(&replay->timelines);
    idle->closed = idle->open;
    idle->open = (struct gap_parts){0};
    idle->charges.gap += ends_gap || work->is_exchange;
    idle->gap_ns = 0;
}

static HOT void observe(void *state, struct replay *replay, const struct event *event)
{
    const struct record *record = event->record;
    struct idle *idle = state;

    if ((event->type == RECORD_LAUNCH_COST || event->type == RECORD_CALL) &&
        idle->startup->sampler_start_ns)
        open_span(idle, record->time + idle->startup->sampler_start_ns,
                  fixed(idle, replay, DOING_CUPROF));
    if (event->type == RECORD_SPAN)
        on_span(idle, replay, &record->span);
    else if (event->type == RECORD_PROGRAM_LOAD)
        open_span(idle, record->time + record->program_load.duration,
                  fixed(idle, replay, DOING_PROGRAM_LOAD));
    else if (!event->counts)
        idle->busy_until = timelines_busy_until(&replay->timelines);
    else if (event->type == RECORD_KERNEL || event->type == RECORD_COPY)
        on_work(idle, replay, event);
    else if (event->type == RECORD_HOST_SAMPLE)
        on_sample(idle, replay, &record->host_sample);
    else if (event->type == RECORD_TENSOR)
        tracing_cost_add_tensor(&idle->threads, replay);
    else if (event->type == RECORD_LAUNCH_COST)
        tracing_cost_add_timed_launch(&idle->tracing, &idle->threads, &record->launch_cost);
    else if (event->type == RECORD_CALL)
        on_call(idle, replay, &record->call);
    else if (idle->calls->current && event->type == RECORD_ALLOC)
        on_alloc(idle, replay, &record->alloc);
    else if (idle->calls->current)
        on_call(idle, replay,
                &(struct record_call){.time = record->time,
                                      .duration = record->free.duration,
                                      .api = record->free.api == API_FREE_ASYNC ? API_FREE_ASYNC
                                                                                : API_DEVICE_SYNC,
                                      .thread = record->free.thread});
}

/* No work ends the last gap, so it is the first thread's, or else that of the last to call CUDA. */
static void finish(void *state, struct replay *replay)
{
    struct idle *idle = state;

    advance(idle, replay, replay->end_ns);

    struct host_thread *first = host_threads_find(&idle->threads, replay->header.identity.pid);
    bool is_first = first->samples.count || first->calls.count || !idle->threads.last_caller;

    close_gap(idle, replay,
              is_first ? first : host_threads_find(&idle->threads, idle->threads.last_caller->id),
              idle->busy_until, UINT64_MAX - LONGEST_LAUNCH_NS,
              fixed(idle, replay, DOING_UNEXPLAINED));
    charges_finish(&idle->charges);
}

static void carry_state(struct carry *carry, void *state, struct replay *replay)
{
    struct idle *idle = state;

    (void)replay;
    CARRY_PART(carry, idle_time.charges, charges_carry(carry, &idle->charges));
    CARRY(carry, idle_time, .swept = &idle->swept, .busy_ns = &idle->busy_ns,
          .gap_ns = &idle->gap_ns, .busy_until = &idle->busy_until, .span_end = &idle->span_end,
          .launch_call_ns = &idle->tracing.launch_call_ns,
          .open_compiling_ns = &idle->open.compiling_ns, .delay_ns = &idle->delay_ns,
          .open_span_ns = &idle->open.span_ns, .load_time = &idle->load_time,
          .load_stack = &idle->load_stack, .is_exiting = &idle->is_exiting,
          .open_compiling_stack = &idle->open.compiling_stack);
    CARRY_PART(carry, idle_time.threads, host_threads_carry(carry, &idle->threads));
    CARRY_LIST(carry, idle_time.spans, i, idle->span_count,
               smaller(idle->span_count + 1, MAX_OPEN_SPANS), NULL) {
        idle->span_count += carry->is_loading;
        CARRY(carry, charged_span, .end = &idle->spans[i].end, .charge = &idle->spans[i].charge);
    }
}

const struct analysis idle_analysis = {ON(RECORD_KERNEL) | ON(RECORD_COPY) | ON(RECORD_CALL) |
                                           ON(RECORD_ALLOC) | ON(RECORD_FREE) | ON(RECORD_SPAN) |
                                           ON(RECORD_HOST_SAMPLE) | ON(RECORD_LAUNCH_COST) |
                                           ON(RECORD_PROGRAM_LOAD) | ON(RECORD_TENSOR),
                                       observe,
                                       advance,
                                       finish,
                                       .name = "idle time",
                                       .carry = carry_state};
