#include "report/rules/rule.h"

enum { FEWEST = 100, LARGEST = 16 << 10, LEAST_PERCENT = 3 };

/* A longer gap is the host doing work of its own, which no merged copy would remove. */
#define TURNAROUND_NS (50 * NS_PER_US)

struct small_copies_tally {
    SIDE_TABLE(struct transfer) mergeable_by_line;
    struct callers callers; /* by that time */
};

static void observe(void *state, const struct model *model, const struct event *event)
{
    const struct record_copy *copy = &event->record->copy;
    const struct finished_wait *wait = &model->waits.preceding;
    const struct gpu_work *work = &event->work;
    struct small_copies_tally *tally = state;

    if (!event->counts || copy->direction == COPY_SET || copy->bytes > LARGEST ||
        (copy->flags & WORK_IN_GRAPH) || !work->before.busy_until ||
        work->before.last_direction != copy->direction)
        return;

    const struct stack *stack = replay_stack(model->replay, copy->stack);
    const struct line *line = stack->line;

    /* On a shared GPU a blocking copy spends most of its call waiting for its turn. */
    bool follows_own_wait = wait->line == line && since(wait->end, work->launched) <= TURNAROUND_NS;

    if (!follows_own_wait && work->gap > TURNAROUND_NS)
        return;

    uint64_t ns = since(model->idle.closed.own_ns, work->gap) + work->duration;

    transfer_add(SIDE_ENTRY(&model->replay->arena, tally->mergeable_by_line, line->index),
                 (struct transfer){1, copy->bytes, ns});
    callers_add(&tally->callers, &model->replay->arena, stack, ns);
}

static void apply(struct verdict *verdict, const struct model *model, const void *state)
{
    const struct small_copies_tally *tally = state;

    VEC_EACH(each, model->replay->lines.list) {
        const struct line *line = *each;
        struct transfer copies = *SIDE_READ(tally->mergeable_by_line, line->index);

        if (copies.count < FEWEST || line->location.library)
            continue;

        struct heaviest heaviest = rule_heaviest(model, &tally->callers, line);

        if (rule_matters(model, copies.ns, LEAST_PERCENT))
            verdict_explain(verdict, line);
        verdict_add(
            verdict,
            (struct finding){
                .stack = heaviest.stack,
                .count = copies.count,
                .bytes = copies.bytes,
                .has_saving = true,
                .pattern = line->location.through,
                .saving_ns = copies.ns,
                .least_ns = rule_least_saving(model, LEAST_PERCENT),
                .title = SAY("%s small copies, one right after another: %s and %s each on average",
                             COUNT(copies.count), BYTES(copies.bytes / copies.count),
                             TIME(copies.ns / copies.count)),
                .evidence = SAY("in %s", heaviest.label),
                .advice = "Gather them into one buffer and copy that once.",
            });
    }
}

static void carry_tally(struct carry *carry, void *state)
{
    struct small_copies_tally *tally = state;

    CARRY_TABLE(carry, small_copies.mergeable_by_line, tally->mergeable_by_line, mergeable)
        transfer_carry(carry, mergeable);
    callers_carry(carry, SAVED(small_copies.callers), &tally->callers);
}

const struct rule small_copies_rule = {apply, .types = ON(RECORD_COPY), .observe = observe,
                                       .tally_size = sizeof(struct small_copies_tally),
                                       .carry = carry_tally};
