#include "report/analyses/operators.h"

#include "report/symbols/operators.h"

static struct operator_use *use_at_line(struct operator_times *times, struct arena *arena,
                                        const struct stack *stack, const char *name)
{
    void **whole = map_text_slot(&times->by_name, arena, name ? name : "");

    if (!*whole) {
        *whole = ARENA_NEW(arena, struct operator_time);
        ((struct operator_time *)*whole)->name = name;
        VEC_PUSH(arena, times->names, *whole);
    }

    /* One line reaches several libraries, each of which has a `line` of its own. */
    const struct frame *frame = stack->line->location.frame;
    const char *key = arena_format(arena, "%p %d %s %s", *whole, stack->line->location.is_trial,
                                   frame && frame->file ? frame->file : "",
                                   location_place(arena, &stack->line->location));
    void **slot = map_text_slot(&times->by_line, arena, key);

    if (!*slot) {
        struct operator_use *use = *slot = ARENA_NEW(arena, struct operator_use);

        *use = (struct operator_use){*whole, stack};
        VEC_PUSH(arena, times->uses, use);
    }
    return *slot;
}

static struct operator_use *use_of(struct operator_times *times, struct replay *replay,
                                   const struct gpu_work *work)
{
    const char *label = work->shape->label;
    const uint64_t key[] = {work->stack, label ? XXH3_64bits(label, strlen(label)) : 0};
    void **slot = map_slot(&times->by_stack, &replay->arena, key, sizeof key);
    const struct stack *stack = replay_stack(replay, work->stack);

    if (!*slot)
        *slot = use_at_line(times, &replay->arena, stack,
                            label ? label : operator_of(&replay->arena, &stack->frames));
    return *slot;
}

/* In a format 1 trace most launches have no stack, and go with the last one of the same shape. */
static void observe(void *state, struct replay *replay, const struct event *event)
{
    const struct gpu_work *work = &event->work;
    struct operator_times *times = state;

    if (!event->counts)
        return;

    struct last_operator *last = SIDE_ENTRY(&replay->arena, times->by_shape, work->shape->index);

    if (!last->use || (work->stack && work->stack != last->stack))
        *last = (struct last_operator){work->stack, use_of(times, replay, work)};
    if (!last->use)
        return;
    times->is_sampled |= !event->record->kernel.stack;
    times->named_ns += last->use->whole->name ? work->duration : 0;
    last->use->launches++;
    last->use->ns += work->duration;
    last->use->whole->launches++;
    last->use->whole->ns += work->duration;
}

static void carry_use(struct carry *carry, struct operator_times *times, size_t index)
{
    struct operator_use *use = carry->is_loading ? NULL : times->uses.at[index];
    const struct stack *stack = use ? use->stack : NULL;
    const char *name = use ? use->whole->name : NULL;
    uint64_t launches = use ? use->launches : 0, ns = use ? use->ns : 0;

    if (!CARRY(carry, operator_use, .name = &name, .launches = &launches, .ns = &ns,
               .stack = &stack))
        return;
    if (carry->is_loading) {
        use = use_at_line(times, carry->arena, stack, name);
        use->launches += launches;
        use->ns += ns;
        use->whole->launches += launches;
        use->whole->ns += ns;
    }
    carry_anchor(carry, use);
}

static void carry_state(struct carry *carry, void *state, struct replay *replay)
{
    struct operator_times *times = state;

    (void)replay;
    CARRY(carry, operators, .named_ns = &times->named_ns, .is_sampled = &times->is_sampled);
    /* Two may become one, if the program's binary has gone since. */
    CARRY_LIST(carry, operators.uses, index, times->uses.count, CARRY_MAX_INDEX, NULL)
        carry_use(carry, times, index);
    CARRY_TABLE(carry, operators.by_shape, times->by_shape, last)
        CARRY(carry, last_operator, .stack_id = &last->stack, .use = &last->use);
}

const struct analysis operators_analysis = {ON(RECORD_KERNEL), observe, .name = "operators",
                                            .carry = carry_state};
