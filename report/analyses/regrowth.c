#include "report/analyses/regrowth.h"

static bool could_grow_into(const struct allocation *old, const struct allocation *grown)
{
    return old && grown && grown->bytes > old->bytes && grown->time > old->time &&
           grown->site->memory == old->site->memory;
}

/* Thrust's vectors copy with a kernel, so their regrowing shows only in the sizes. */
static void on_alloc(struct regrowth *regrowth, struct replay *replay,
                     const struct allocation *added)
{
    const struct site *site = added->site;
    const char *through = site->line->location.through;

    *SIDE_ENTRY(&replay->arena, regrowth->by_allocation, added->index) = (struct successor){0};
    if (!added->is_counted || !through || !strstr(through, "vector"))
        return;

    struct regrowths *at_site = SIDE_ENTRY(&replay->arena, regrowth->by_site, site->index);
    const struct allocation *previous =
        allocations_find(&replay->allocations, at_site->newest_address);

    if (could_grow_into(previous, added) && previous->site == site)
        SIDE_ENTRY(&replay->arena, regrowth->by_allocation, previous->index)->address =
            added->address;
    at_site->newest_address = added->address;
}

static void on_copy(struct regrowth *regrowth, struct replay *replay,
                    const struct record_call *call)
{
    const struct allocation *old = allocations_find(&replay->allocations, call->source);
    const struct allocation *grown =
        old ? allocations_find(&replay->allocations, call->target) : NULL;

    if (could_grow_into(old, grown))
        *SIDE_ENTRY(&replay->arena, regrowth->by_allocation, old->index) =
            (struct successor){grown->address, replay_stack(replay, call->stack)->line};
}

static void add(struct regrowths *sum, const struct allocation *old, const struct line *copied_at)
{
    sum->count++;
    sum->bytes += old->bytes;
    sum->copied_at = copied_at;
}

static void on_free(struct regrowth *regrowth, struct replay *replay, const struct allocation *old)
{
    const struct successor *successor = SIDE_READ(regrowth->by_allocation, old->index);
    const struct allocation *grown =
        successor->address ? allocations_find(&replay->allocations, successor->address) : NULL;

    if (!could_grow_into(old, grown))
        return;
    add(&regrowth->by_kind[grown->site->memory], old, successor->copied_at);
    add(SIDE_ENTRY(&replay->arena, regrowth->by_site, grown->site->index), old,
        successor->copied_at);
}

static void observe(void *state, struct replay *replay, const struct event *event)
{
    if (event->type == RECORD_ALLOC)
        on_alloc(state, replay, event->allocation);
    else if (event->counts && event->allocation)
        on_free(state, replay, event->allocation);
    else if (event->counts && event->type == RECORD_CALL &&
             copies_is_copy_call(&event->record->call))
        on_copy(state, replay, &event->record->call);
}

static void carry_regrowths(struct carry *carry, struct regrowths *sum)
{
    CARRY(carry, regrowths, .count = &sum->count, .bytes = &sum->bytes,
          .newest_address = &sum->newest_address, .copied_at = &sum->copied_at);
}

static void carry_state(struct carry *carry, void *state, struct replay *replay)
{
    struct regrowth *regrowth = state;

    (void)replay;
    CARRY_ARRAY(carry, regrowth.by_kind, regrowth->by_kind, kind)
        carry_regrowths(carry, &regrowth->by_kind[kind]);
    CARRY_TABLE(carry, regrowth.by_site, regrowth->by_site, sum)
        carry_regrowths(carry, sum);
    CARRY_TABLE(carry, regrowth.by_allocation, regrowth->by_allocation, successor)
        CARRY(carry, successor, .address = &successor->address, .copied_at = &successor->copied_at);
}

const struct analysis regrowth_analysis = {ON(RECORD_ALLOC) | ON(RECORD_FREE) | ON(RECORD_CALL),
                                           observe, .name = "regrowth", .carry = carry_state};
