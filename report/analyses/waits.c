#include "report/analyses/waits.h"

#include "report/analyses/calls.h"

/* More at once than any program has threads: only a damaged trace gets here. */
enum { MAX_OPEN_WAITS = 1024 };

/* An asynchronous copy blocks when its host memory is pageable; one this quick did not. */
#define LONGEST_QUEUING_NS (20 * NS_PER_US)

/* The driver makes a block this quickly only out of memory that it has mapped already. */
#define LONGEST_CARVING_NS (20 * NS_PER_US)

/* Such a block is as quick to free. Anything more is a wait, for a host function or to wake up. */
static uint64_t most_to_free(const struct allocation *allocation)
{
    bool is_carved = allocation->duration && allocation->duration < LONGEST_CARVING_NS;

    return is_carved ? allocation->duration : UINT64_MAX;
}

static bool is_all_waiting(const struct open_wait *wait)
{
    return wait->api != API_MEMCPY_ASYNC && (!wait->site || wait->is_kept);
}

static void add_waiting(struct waits *waits, uint64_t start, uint64_t end)
{
    waits->ns += since(larger(start, waits->until), end);
    waits->until = larger(waits->until, end);
}

static void open_wait(struct waits *waits, struct replay *replay, struct open_wait wait)
{
    if (waits->open.count == MAX_OPEN_WAITS)
        return;
    wait.line = wait.stack->line;
    wait.start = larger(wait.start, replay->coverage.cut.from);
    wait.end = smaller(wait.end, replay->coverage.cut.to);
    wait.busy_before = timeline_busy_by(&replay->timelines.any, wait.start);

    /* Where only the overlap with GPU work counts, the length is not known until the end. */
    if (is_all_waiting(&wait))
        add_waiting(waits, wait.start, wait.end);
    VEC_PUSH(&replay->arena, waits->open, wait);
}

/*
 * A free is a wait until the work before it is done, pauses of the GPU between pieces included. The
 * rest is the allocator's own time.
 */
static uint64_t waited_in(struct waits *waits, struct replay *replay, const struct open_wait *wait)
{
    uint64_t duration = wait->end - wait->start;
    uint64_t busy = smaller(
        duration, since(wait->busy_before, timeline_busy_by(&replay->timelines.any, wait->end)));

    if (is_all_waiting(wait))
        return duration;
    if (wait->site)
        busy = larger(busy, since(wait->start, smaller(wait->drained, wait->end)));
    if (wait->site && busy)
        busy = larger(busy, since(wait->most_own_ns, duration));
    add_waiting(waits, wait->start, wait->start + busy);
    if (wait->site)
        *SIDE_ENTRY(&replay->arena, waits->driver_ns_by_site, wait->site->index) += duration - busy;
    return busy;
}

static void close_wait(struct waits *waits, struct replay *replay, const struct open_wait *wait)
{
    struct arena *arena = &replay->arena;
    uint64_t waited = waited_in(waits, replay, wait);

    waits->finished++;
    if (!waited)
        return;

    struct line_waits *line = SIDE_ENTRY(arena, waits->by_line, wait->line->index);
    const struct scope *scope = scopes_find(&replay->scopes, wait->scope);

    line->is_mixed |= line->count && line->api != wait->api;
    line->count++;
    line->ns += waited;
    callers_add(&waits->callers, arena, wait->stack, waited);
    line->api = wait->api;
    line->name = wait->name;
    line->allocated_at = wait->site ? wait->site->line : NULL;
    VEC_EACH(device, replay->timelines.used)
        if (replay->timelines.of_device[*device]->busy_until > wait->start)
            *SIDE_ENTRY(arena, waits->by_device, *device) =
                (struct finished_wait){wait->line, wait->end, waited, wait->stack};
    if (scope)
        *SIDE_ENTRY(arena, waits->by_scope, scope->index) += waited;
}

static HOT void advance(void *state, struct replay *replay, uint64_t time)
{
    struct waits *waits = state;

    for (size_t i = waits->open.count; i-- > 0;) {
        if (waits->open.at[i].end > time)
            continue;
        close_wait(waits, replay, &waits->open.at[i]);
        waits->open.at[i] = waits->open.at[--waits->open.count];
    }
}

/* A gap in which the host touched managed memory is the host's work, not the wait's doing. */
static void on_work(struct waits *waits, struct replay *replay, const struct gpu_work *work)
{
    struct finished_wait *wait = SIDE_ENTRY(&replay->arena, waits->by_device, work->device);

    VEC_EACH(open, waits->open)
        if (work->launched <= open->start)
            open->drained = larger(open->drained, work->start + work->duration);
    busy_stretches_add(&waits->stretches, &replay->arena, work,
                       wait->line ? (struct interval){wait->end - wait->duration, wait->end}
                                  : (struct interval){0});
    waits->preceding = *wait;
    waits->stall_ns = 0;
    if (!work->gap || !wait->line || wait->end < work->before.busy_until)
        return;
    if (waits->unified->last_host_fault < work->before.busy_until) {
        struct line_waits *line = SIDE_ENTRY(&replay->arena, waits->by_line, wait->line->index);
        uint64_t charged = waits->last_stall_end == wait->end ? waits->last_stall_ns : 0;

        waits->stall_ns = since(charged, work->gap);
        waits->last_stall_end = wait->end;
        waits->last_stall_ns = charged + waits->stall_ns;
        line->stalls += !charged;
        line->idle_ns += waits->stall_ns;
        callers_add(&waits->callers, &replay->arena, wait->stack, waits->stall_ns);
    }
    wait->line = NULL;
}

bool waits_follows_call(const struct record_call *call)
{
    return api_can_wait(call->api) &&
           (call->api != API_MEMCPY_ASYNC || call->duration > LONGEST_QUEUING_NS);
}

static void on_call(struct waits *waits, struct replay *replay, const struct record_call *call)
{
    const struct stack *stack = replay_stack(replay, call->stack);

    if (waits_follows_call(call))
        open_wait(waits, replay,
                  (struct open_wait){.start = call->time,
                                     .end = call->time + call->duration,
                                     .scope = call->scope,
                                     .api = (enum api)call->api,
                                     .name = calls_name(replay, call),
                                     .stack = stack});
}

/* A host that has queued much may spend a whole cut in one wait that began before it. */
static bool enters_cut(const struct replay *replay, const struct event *event)
{
    const struct record *record = event->record;

    if (event->type == RECORD_KERNEL || event->type == RECORD_COPY)
        return false;

    uint64_t ns = event->type == RECORD_CALL ? record->call.duration : record->free.duration;

    return coverage_is_entered(&replay->coverage, record->time,
                               (struct interval){record->time, record->time + ns});
}

static HOT void observe(void *state, struct replay *replay, const struct event *event)
{
    const struct record_free *freed = &event->record->free;

    if (!event->counts && !enters_cut(replay, event))
        return;
    if (event->type == RECORD_CALL)
        on_call(state, replay, &event->record->call);
    else if (event->type != RECORD_FREE)
        on_work(state, replay, &event->work);
    else if (event->allocation && waits_follows_free(freed))
        open_wait(state, replay,
                  (struct open_wait){.start = freed->time,
                                     .end = freed->time + freed->duration,
                                     .scope = freed->scope,
                                     .most_own_ns = most_to_free(event->allocation),
                                     .api = (enum api)freed->api,
                                     .name = api_names[freed->api],
                                     .stack = replay_stack(replay, freed->stack),
                                     .site = event->allocation->site,
                                     .is_kept = event->allocation->is_kept});
}

static void finish(void *state, struct replay *replay)
{
    advance(state, replay, UINT64_MAX);
}

static void carry_open_wait(struct carry *carry, struct open_wait *wait)
{
    CARRY(carry, open_wait, .start = &wait->start, .end = &wait->end,
          .busy_before = &wait->busy_before, .scope = &wait->scope, .drained = &wait->drained,
          .most_own_ns = &wait->most_own_ns);
    CARRY_BELOW(carry, open_wait.api, wait->api, API_COUNT);
    CARRY(carry, open_wait, .name = &wait->name, .line = &wait->line, .stack = &wait->stack,
          .site = &wait->site, .is_kept = &wait->is_kept);
}

static void carry_state(struct carry *carry, void *state, struct replay *replay)
{
    struct waits *waits = state;

    (void)replay;
    CARRY(carry, waits, .ns = &waits->ns, .until = &waits->until, .finished = &waits->finished,
          .last_stall_end = &waits->last_stall_end, .last_stall_ns = &waits->last_stall_ns);
    CARRY_TABLE(carry, waits.by_line, waits->by_line, line) {
        CARRY(carry, line_waits, .count = &line->count, .ns = &line->ns, .stalls = &line->stalls,
              .idle_ns = &line->idle_ns);
        CARRY_BELOW(carry, line_waits.api, line->api, API_COUNT);
        CARRY(carry, line_waits, .name = &line->name, .is_mixed = &line->is_mixed,
              .allocated_at = &line->allocated_at);
    }
    callers_carry(carry, SAVED(waits.callers), &waits->callers);
    CARRY_SUMS(carry, waits.by_scope, waits->by_scope);
    CARRY_SUMS(carry, waits.driver_ns_by_site, waits->driver_ns_by_site);
    CARRY_TABLE(carry, waits.by_device, waits->by_device, wait) {
        CARRY(carry, last_wait, .line = &wait->line, .end = &wait->end, .duration = &wait->duration,
              .stack = &wait->stack);
        carry_check(carry, wait->stack || !wait->line);
    }
    CARRY_VEC(carry, waits.open, waits->open, wait)
        carry_open_wait(carry, wait);
    busy_stretches_carry(carry, &waits->stretches);
}

const struct analysis waits_analysis = {ON(RECORD_CALL) | ON(RECORD_FREE) | ON(RECORD_KERNEL) |
                                            ON(RECORD_COPY),
                                        observe,
                                        advance,
                                        finish,
                                        .name = "waits",
                                        .carry = carry_state};
