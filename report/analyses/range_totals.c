#include "report/analyses/range_totals.h"

static struct scope_totals *totals_of(struct range_totals *ranges, struct replay *replay,
                                      uint64_t id)
{
    const struct scope *scope = id ? scopes_find(&replay->scopes, id) : NULL;

    return scope ? SIDE_ENTRY(&replay->arena, ranges->by_scope, scope->index) : NULL;
}

static void end_range(const struct cut *cut, const struct open_range *range, uint64_t time)
{
    range->totals->host_ns += since(larger(range->begin.time, cut->from), smaller(time, cut->to));
}

static void note_memory(struct scope_totals *totals, const struct replay *replay)
{
    totals->peak_bytes = larger(totals->peak_bytes, allocations_on_gpu(&replay->allocations));
}

static void on_range(struct range_totals *ranges, struct replay *replay,
                     const struct record_range *edge)
{
    struct scope_totals *totals = totals_of(ranges, replay, edge->scope);
    const struct cut *cut = &replay->coverage.cut;

    if (totals && !edge->is_end && ranges->open.count < MAX_OPEN_RANGES &&
        replay->coverage.is_open && edge->time < cut->to) {
        VEC_PUSH(&replay->arena, ranges->open, (struct open_range){totals, *edge});
        if (edge->time >= cut->from) {
            totals->count++;
            note_memory(totals, replay);
        }
    }
    for (size_t i = ranges->open.count; totals && edge->is_end && i-- > 0;) {
        struct open_range *range = &ranges->open.at[i];

        if (scopes_is_end_of(edge, &range->begin)) {
            end_range(cut, range, edge->time);
            *range = ranges->open.at[--ranges->open.count];
            return;
        }
    }
}

static void observe(void *state, struct replay *replay, const struct event *event)
{
    const struct record *record = event->record;
    struct range_totals *ranges = state;
    struct scope_totals *totals;

    if (event->type == RECORD_RANGE)
        on_range(ranges, replay, &record->range);
    if (!event->counts)
        return;
    if (event->type == RECORD_ALLOC) {
        VEC_EACH(range, ranges->open)
            note_memory(range->totals, replay);
    } else if (event->type == RECORD_KERNEL &&
               (totals = totals_of(ranges, replay, record->kernel.scope))) {
        totals->launches++;
        totals->kernel_ns += record->kernel.duration;
    } else if (event->type == RECORD_COPY && record->copy.direction != COPY_SET &&
               (totals = totals_of(ranges, replay, record->copy.scope))) {
        transfer_add(&totals->copies, copies_transfer(&record->copy));
    }
}

static void finish(void *state, struct replay *replay)
{
    struct range_totals *ranges = state;

    VEC_EACH(range, ranges->open)
        end_range(&replay->coverage.cut, range, replay->end_ns);
    for (size_t i = replay->scopes.list.count; i-- > 0;) {
        struct scope_totals *totals = SIDE_ENTRY(&replay->arena, ranges->by_scope, i);
        const struct scope *parent = replay->scopes.list.at[i]->parent;

        totals->wait_ns += *SIDE_READ(ranges->waits->by_scope, i);
        if (parent) {
            struct scope_totals *outer =
                SIDE_ENTRY(&replay->arena, ranges->by_scope, parent->index);

            outer->launches += totals->launches;
            outer->kernel_ns += totals->kernel_ns;
            outer->wait_ns += totals->wait_ns;
            transfer_add(&outer->copies, totals->copies);
        }
    }
}

static void carry_state(struct carry *carry, void *state, struct replay *replay)
{
    struct range_totals *ranges = state;

    (void)replay;
    CARRY_TABLE(carry, ranges->by_scope, totals) {
        CARRY_ANCHOR(carry, scope_totals, totals);
        CARRY(carry, &totals->count, &totals->host_ns, &totals->peak_bytes, &totals->launches,
              &totals->kernel_ns);
        CARRY_TRANSFER(carry, totals->copies);
    }
    CARRY_VEC(carry, ranges->open, range) {
        CARRY_LINK(carry, scope_totals, range->totals);
        CARRY_RECORD(carry, RECORD_RANGE, range->begin);
    }
}

const struct analysis range_totals_analysis = {
    ON(RECORD_RANGE) | ON(RECORD_ALLOC) | ON(RECORD_KERNEL) | ON(RECORD_COPY), observe,
    .finish = finish, .name = "ranges", .carry = carry_state};
