#include "report/analyses/calls.h"

#include "report/symbols/activity.h"

#include <assert.h>

const char *calls_name(struct replay *replay, const struct record_call *call)
{
    if (call->exchange)
        return catalog_string_or(&replay->catalog,
                                 replay_exchange(replay, call->exchange)->operation, "(unnamed)");

    const char *written =
        call->name ? activity_entry_point(&replay_stack(replay, call->stack)->frames) : NULL;

    return written ? written
                   : catalog_string_or(&replay->catalog, call->name, api_names[call->api]);
}

static struct call_totals *totals_at_line(struct calls *calls, struct replay *replay,
                                          const struct stack *stack, enum api api, const char *name)
{
    const uint64_t key[] = {stack->line->index, api, XXH3_64bits(name, strlen(name))};
    void **slot = map_slot(&calls->by_line, &replay->arena, key, sizeof key);

    if (!*slot) {
        struct call_totals *totals = *slot = ARENA_NEW(&replay->arena, struct call_totals);

        *totals = (struct call_totals){name, api, stack, calls->list.count};
        VEC_PUSH(&replay->arena, calls->list, totals);
    }
    return *slot;
}

static struct call_totals *totals_of(struct calls *calls, struct replay *replay,
                                     const struct record_call *call)
{
    const uint64_t key[] = {call->stack, call->api, call->name, call->exchange};
    void **slot = map_slot(&calls->by_stack, &replay->arena, key, sizeof key);

    if (!*slot)
        *slot = totals_at_line(calls, replay, replay_stack(replay, call->stack),
                               (enum api)call->api, calls_name(replay, call));
    return *slot;
}

static void add(struct calls *calls, struct replay *replay, const struct record_call *call)
{
    const struct stack *stack = replay_stack(replay, call->stack);
    struct stack_calls *latest = SIDE_ENTRY(&replay->arena, calls->latest, stack->id);

    uint64_t name = call->exchange ? call->exchange : call->name;

    if (!latest->totals || latest->api != call->api || latest->name != name)
        *latest = (struct stack_calls){call->api, name, totals_of(calls, replay, call)};

    struct call_totals *totals = latest->totals;

    assert(totals);
    totals->count++;
    totals->ns += call->duration;
    totals->longest_ns = larger(totals->longest_ns, call->duration);
    callers_add(&calls->callers, &replay->arena, stack, call->duration);
    calls->current = totals;
}

static void add_exchange(struct calls *calls, struct replay *replay, const struct event *event)
{
    const struct record_kernel *kernel = &event->record->kernel;

    add(calls, replay,
        &(struct record_call){.duration = kernel->duration,
                              .api = API_NCCL,
                              .stack = kernel->exchange
                                           ? replay_exchange(replay, kernel->exchange)->stack
                                           : event->work.stack,
                              .exchange = kernel->exchange});
}

static void observe(void *state, struct replay *replay, const struct event *event)
{
    const struct record *record = event->record;
    struct calls *calls = state;

    calls->current = NULL;
    if (!event->counts)
        return;
    if (event->type == RECORD_CALL)
        add(calls, replay, &record->call);
    else if (event->type == RECORD_KERNEL && event->work.is_exchange)
        add_exchange(calls, replay, event);
    else if (event->type == RECORD_ALLOC && record->alloc.duration)
        add(calls, replay,
            &(struct record_call){.duration = record->alloc.duration,
                                  .api = record->alloc.api,
                                  .stack = record->alloc.stack});
    else if (event->type == RECORD_FREE && record->free.stack)
        add(calls, replay,
            &(struct record_call){.duration = record->free.duration,
                                  .api = record->free.api,
                                  .stack = record->free.stack});
}

static void carry_state(struct carry *carry, void *state, struct replay *replay)
{
    struct calls *calls = state;

    CARRY_EACH(carry, calls.list, calls->list, index) {
        struct call_totals *call =
            carry->is_loading ? &(struct call_totals){0} : calls->list.at[index];

        CARRY(carry, call, .name = &call->name);
        CARRY_BELOW(carry, call.api, call->api, API_COUNT);
        if (!CARRY(carry, call, .stack = &call->stack))
            continue;
        call = totals_at_line(calls, replay, call->stack, call->api, call->name);
        carry_anchor(carry, call);
        CARRY(carry, call, .count = &call->count, .ns = &call->ns, .longest_ns = &call->longest_ns);
    }
    callers_carry(carry, SAVED(calls.callers), &calls->callers);
}

const struct analysis calls_analysis = {
    ON(RECORD_CALL) | ON(RECORD_ALLOC) | ON(RECORD_FREE) | ON(RECORD_KERNEL), observe,
    .name = "calls", .carry = carry_state,
    .own_types = ON(RECORD_CALL) | ON(RECORD_ALLOC) | ON(RECORD_FREE)};
