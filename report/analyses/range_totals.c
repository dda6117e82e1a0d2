#include "report/analyses/range_totals.h"

static struct scope_totals *totals_of(struct range_totals *ranges, struct replay *replay,
                                      uint64_t id)
{
    const struct scope *scope = id ? scopes_find(&replay->scopes, id) : NULL;

    return scope ? SIDE_ENTRY(&replay->arena, ranges->by_scope, scope->index) : NULL;
}

static void add_host_time(struct scope_totals *totals, const struct replay *replay, uint64_t time)
{
    uint64_t covered = coverage_until(&replay->coverage, time);

    totals->host_ns += totals->open * since(totals->covered_ns, covered);
    totals->covered_ns = covered;
}

static void note_memory(struct range_totals *ranges, const struct replay *replay)
{
    uint64_t live = allocations_on_gpu(&replay->allocations);

    if (live <= ranges->lowest_peak)
        return;
    VEC_EACH(totals, ranges->open)
        (*totals)->peak_bytes = larger((*totals)->peak_bytes, live);
    ranges->lowest_peak = live;
}

static void on_begin(struct range_totals *ranges, struct replay *replay,
                     struct scope_totals *totals, const struct event *event)
{
    if (event->counts && replay->coverage.is_open) {
        totals->count++;
        totals->peak_bytes = larger(totals->peak_bytes, allocations_on_gpu(&replay->allocations));
    }
    if (totals->open++)
        return;
    totals->has_domain =
        catalog_get(&replay->catalog, RECORD_SCOPE, event->record->range.scope)->scope.has_domain;
    totals->place_among_open = ranges->open.count;
    VEC_PUSH(&replay->arena, ranges->open, totals);
    ranges->lowest_peak = smaller(ranges->lowest_peak, totals->peak_bytes);
}

static void on_end(struct range_totals *ranges, struct scope_totals *totals)
{
    totals->has_ended = true;
    if (!totals->open || --totals->open)
        return;

    struct scope_totals *last = ranges->open.at[--ranges->open.count];

    ranges->open.at[last->place_among_open = totals->place_among_open] = last;
}

static void on_range(struct range_totals *ranges, struct replay *replay, const struct event *event)
{
    const struct record_range *edge = &event->record->range;
    struct scope_totals *totals = totals_of(ranges, replay, edge->scope);

    if (!totals)
        return;
    add_host_time(totals, replay, edge->time);
    if (edge->is_end)
        on_end(ranges, totals);
    else
        on_begin(ranges, replay, totals, event);
}

static HOT void observe(void *state, struct replay *replay, const struct event *event)
{
    const struct record *record = event->record;
    struct range_totals *ranges = state;
    struct scope_totals *totals;

    if (event->type == RECORD_RANGE)
        on_range(ranges, replay, event);
    if (!event->counts)
        return;
    if (event->type == RECORD_ALLOC) {
        note_memory(ranges, replay);
    } else if (event->type == RECORD_KERNEL &&
               (totals = totals_of(ranges, replay, record->kernel.scope))) {
        totals->launches++;
        totals->kernel_ns += record->kernel.duration;
    } else if (event->type == RECORD_COPY && record->copy.direction != COPY_SET &&
               (totals = totals_of(ranges, replay, record->copy.scope))) {
        transfer_add(&totals->copies, copies_transfer(&record->copy));
    }
}

static void add_work(struct scope_totals *sum, const struct scope_totals *part)
{
    sum->launches += part->launches;
    sum->kernel_ns += part->kernel_ns;
    sum->wait_ns += part->wait_ns;
    transfer_add(&sum->copies, part->copies);
}

static struct scope_totals *totals_at(struct range_totals *ranges, struct replay *replay,
                                      const struct scope *scope)
{
    return SIDE_ENTRY(&replay->arena, ranges->by_scope, scope->index);
}

/* Libraries have domains of their own, and the user cannot mend one that leaves a range open. */
static void find_abandoned(struct range_totals *ranges, struct replay *replay, struct map *names)
{
    VEC_EACH(scope, replay->scopes.list) {
        struct scope_totals *totals = totals_at(ranges, replay, *scope);
        void **slot = totals->open && totals->has_domain && !totals->has_ended
                          ? map_text_slot(names, &replay->arena, (*scope)->name)
                          : NULL;

        if (slot && !*slot) {
            *slot = totals;
            VEC_PUSH(&replay->arena, ranges->abandoned, (*scope)->name);
        }
    }
}

/* Moves each scope's figures to the path that it would have had without the abandoned ranges. */
static void leave_out_abandoned(struct range_totals *ranges, struct replay *replay)
{
    size_t count = replay->scopes.list.count;
    size_t *shown_as = arena_alloc(&replay->arena, count * sizeof *shown_as); /* 0, or index + 1 */
    struct map names = {0};

    find_abandoned(ranges, replay, &names);
    for (size_t i = 0; ranges->abandoned.count && i < count; i++) {
        const struct scope *scope = replay->scopes.list.at[i];
        size_t around = scope->parent ? shown_as[scope->parent->index] : 0;
        const struct scope *shown = around ? replay->scopes.list.at[around - 1] : NULL;
        struct scope_totals *from = totals_at(ranges, replay, scope);
        bool is_abandoned = !from->has_ended && *map_text_slot(&names, &replay->arena, scope->name);

        if (!is_abandoned)
            shown = scopes_inside(&replay->scopes, shown, scope->name);
        shown_as[i] = shown ? shown->index + 1 : 0;
        if (shown == scope)
            continue;

        struct scope_totals *to = shown ? totals_at(ranges, replay, shown) : NULL;

        if (to)
            add_work(to, from);
        if (to && !is_abandoned) {
            to->count += from->count;
            to->host_ns += from->host_ns;
            to->peak_bytes = larger(to->peak_bytes, from->peak_bytes);
        }
        *from = (struct scope_totals){0};
    }
}

static void finish(void *state, struct replay *replay)
{
    struct range_totals *ranges = state;

    VEC_EACH(totals, ranges->open)
        add_host_time(*totals, replay, replay->end_ns);
    VEC_EACH(scope, replay->scopes.list)
        totals_at(ranges, replay, *scope)->wait_ns +=
            *SIDE_READ(ranges->waits->by_scope, (*scope)->index);
    if (replay_is_complete(replay) && !replay_lacks(replay, LOSS_OTHER))
        leave_out_abandoned(ranges, replay);
    for (size_t i = replay->scopes.list.count; i-- > 0;) {
        const struct scope *scope = replay->scopes.list.at[i];

        if (scope->parent)
            add_work(totals_at(ranges, replay, scope->parent), totals_at(ranges, replay, scope));
    }
}

/* Whether `open` has each scope with an open range, and no other. */
static bool lists_the_open(const struct range_totals *ranges)
{
    size_t count = 0;

    VEC_EACH(each, ranges->by_scope) {
        if (!*each || !(*each)->open)
            continue;
        if (++count > ranges->open.count || ranges->open.at[(*each)->place_among_open] != *each)
            return false;
    }
    return count == ranges->open.count;
}

static void carry_state(struct carry *carry, void *state, struct replay *replay)
{
    struct range_totals *ranges = state;

    (void)replay;
    CARRY(carry, ranges, .lowest_peak = &ranges->lowest_peak);
    CARRY_TABLE(carry, ranges.by_scope, ranges->by_scope, totals) {
        carry_anchor(carry, totals);
        CARRY(carry, scope_totals, .count = &totals->count, .host_ns = &totals->host_ns,
              .peak_bytes = &totals->peak_bytes, .launches = &totals->launches,
              .kernel_ns = &totals->kernel_ns, .open = &totals->open,
              .covered_ns = &totals->covered_ns);
        CARRY_TRANSFER(carry, scope_totals.copies, totals->copies);
        CARRY(carry, scope_totals, .has_ended = &totals->has_ended,
              .has_domain = &totals->has_domain);
    }
    CARRY_VEC(carry, ranges.open, ranges->open, totals)
        if (CARRY(carry, open_scope, .totals = totals))
            (*totals)->place_among_open = totals_index;
    carry_check(carry, !carry->fault && lists_the_open(ranges));
}

const struct analysis range_totals_analysis = {
    ON(RECORD_RANGE) | ON(RECORD_ALLOC) | ON(RECORD_KERNEL) | ON(RECORD_COPY), observe,
    .finish = finish, .name = "ranges", .carry = carry_state};
