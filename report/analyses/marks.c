#include "report/analyses/marks.h"

static struct mark_totals *totals_of(struct marks *marks, struct arena *arena, const char *name)
{
    void **slot = map_text_slot(&marks->by_name, arena, name);

    if (!*slot && marks->list.count <= MAX_MARK_NAMES) {
        struct mark_totals *totals = *slot = ARENA_NEW(arena, struct mark_totals);

        totals->name = marks->list.count < MAX_MARK_NAMES ? name : "(marks of later names)";
        VEC_PUSH(arena, marks->list, totals);
    }
    return *slot ? *slot : marks->list.at[MAX_MARK_NAMES];
}

static void observe(void *state, struct replay *replay, const struct event *event)
{
    const struct record_mark *mark = &event->record->mark;

    if (!event->counts)
        return;

    struct mark_totals *totals = totals_of(
        state, &replay->arena, catalog_string_or(&replay->catalog, mark->name, "(unnamed)"));

    if (!totals->count++)
        totals->first_ns = mark->time;
    totals->last_ns = mark->time;
}

static void carry_state(struct carry *carry, void *state, struct replay *replay)
{
    struct marks *marks = state;

    CARRY_EACH(carry, marks.list, marks->list, index) {
        struct mark_totals *totals =
            carry->is_loading ? &(struct mark_totals){0} : marks->list.at[index];

        if (!CARRY(carry, mark, .name = &totals->name))
            continue;
        if (carry->is_loading)
            totals = totals_of(marks, &replay->arena, totals->name);
        CARRY(carry, mark, .count = &totals->count, .first_ns = &totals->first_ns,
              .last_ns = &totals->last_ns);
    }
}

const struct analysis marks_analysis = {ON(RECORD_MARK), observe, .name = "marks",
                                        .carry = carry_state};
