#include "report/analyses/layer_times.h"

static struct model_work *work_of(struct layer_times *times, struct arena *arena,
                                  const struct stack *stack, const struct kernel *kernel)
{
    const uint64_t key[] = {stack->id, kernel ? kernel->index + 1 : 0};
    void **slot = map_slot(&times->by_key, arena, key, sizeof key);

    if (!*slot) {
        struct model_work *work = *slot = ARENA_NEW(arena, struct model_work);

        *work = (struct model_work){stack, kernel};
        VEC_PUSH(arena, times->work, work);
        if (kernel) {
            struct work_of_kernel *of_kernel = SIDE_ENTRY(arena, times->by_kernel, kernel->index);

            VEC_PUSH(arena, of_kernel->list, work);
        }
    }
    return *slot;
}

static void observe(void *state, struct replay *replay, const struct event *event)
{
    const struct gpu_work *done = &event->work;
    struct layer_times *times = state;

    if (!event->counts)
        return;
    times->ns += done->duration;

    const struct stack *stack = done->stack ? replay_stack(replay, done->stack) : NULL;

    if (!stack || (!stack->phase && !stack->line->location.is_framework))
        return;

    struct model_work *work =
        work_of(times, &replay->arena, stack, done->shape ? done->shape->kernel : NULL);

    work->first = work->count++ ? work->first : done->start;
    work->last = done->start;
    work->ns += done->duration;
    work->replayed_ns += done->flags & (WORK_IN_GRAPH | WORK_WHOLE_GRAPH) ? done->duration : 0;
}

/* What began before the steady steps was spread over the warm-up too. */
uint64_t layer_times_in_a_step(const struct steps *steps, const struct model_work *work)
{
    if (!steps->count || work->last < steps->start_ns || work->first >= steps->end_ns)
        return 0;
    return work->ns / (steps->count + (work->first < steps->start_ns ? steps->warm_up : 0));
}

static void add(struct layer_time *time, const struct model_work *work, bool is_compiled,
                bool is_own)
{
    time->by_phase[work->stack->phase] += work->ns;
    time->ns += work->ns;
    time->own_ns += is_own ? work->ns : 0;
    time->compiled_ns += is_compiled ? work->ns : 0;
    time->replayed_ns += is_compiled ? 0 : work->replayed_ns;
}

/*
 * The steady steps' kernel time is measured. Averages that include a slow warm-up are scaled down
 * to it, and what they leave may be work from outside the framework.
 */
static void divide_a_step(struct layer_times *times, uint64_t elsewhere_ns)
{
    const struct steps *steps = times->steps;
    uint64_t measured = scaled(steps->kernel_ns, 1, steps->whole.laps), averaged = 0;

    memset(times->in_a_step, 0, sizeof times->in_a_step);
    VEC_EACH(work, times->work)
        averaged += (*work)->kernel ? layer_times_in_a_step(steps, *work) : 0;
    VEC_EACH(work, times->work) {
        uint64_t ns = layer_times_in_a_step(steps, *work);

        times->in_a_step[(*work)->stack->phase] +=
            (*work)->kernel ? scaled(ns, smaller(measured, averaged), averaged) : ns;
    }
    times->in_a_step[PHASE_OTHER] +=
        smaller(since(averaged, measured), scaled(elsewhere_ns, 1, steps->whole.laps));
}

static void finish(void *state, struct replay *replay)
{
    struct layer_times *times = state;

    times->by_layer = (__typeof__(times->by_layer)){0};
    times->whole = (struct layer_time){0};
    VEC_EACH(each, times->work) {
        const struct stack *stack = (*each)->stack;
        bool is_compiled = layers_are_compiled_away(&stack->frames);

        add(&times->whole, *each, is_compiled, !stack->layer);
        for (const struct layer *layer = stack->layer; layer; layer = layer->parent)
            add(SIDE_ENTRY(&replay->arena, times->by_layer, layer->index), *each, is_compiled,
                layer == stack->layer);
    }

    uint64_t elsewhere = since(times->whole.ns, times->ns);

    times->whole.by_phase[PHASE_OTHER] += elsewhere;
    times->whole.own_ns += elsewhere;
    times->whole.ns += elsewhere;
    divide_a_step(times, elsewhere);
}

static void carry_state(struct carry *carry, void *state, struct replay *replay)
{
    struct layer_times *times = state;

    (void)replay;
    CARRY(carry, layer_times, .ns = &times->ns);
    CARRY_LIST(carry, layer_times.work, index, times->work.count, CARRY_MAX_INDEX, NULL) {
        struct model_work work =
            carry->is_loading ? (struct model_work){0} : *times->work.at[index];

        if (CARRY(carry, model_work, .stack = &work.stack, .kernel = &work.kernel,
                  .count = &work.count, .ns = &work.ns, .replayed_ns = &work.replayed_ns,
                  .first = &work.first, .last = &work.last))
            *work_of(times, &replay->arena, work.stack, work.kernel) = work;
    }
}

const struct analysis layer_times_analysis = {ON(RECORD_KERNEL) | ON(RECORD_COPY),
                                              observe,
                                              .finish = finish,
                                              .name = "layer times",
                                              .carry = carry_state,
                                              .own_types =
                                                  ON(RECORD_WEIGHT) | ON(RECORD_PHASE_END)};
