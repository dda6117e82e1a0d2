#include "report/rules/rule.h"

enum { FEWEST = 5 };

#define SHORTEST_COMPILATION_NS (2 * NS_PER_MS)

struct compilations {
    uint64_t count, ns, first_ns, first, last;
    const struct stack *stack;
    uint64_t unfinished_ns;
};

struct recompile_tally {
    SIDE_TABLE(struct compilations) by_line;
    uint64_t first_work;
};

/* A compiler that tries kernels out ends many gaps itself. Only the program's work ends a round. */
static void observe(void *state, const struct model *model, const struct event *event)
{
    const struct gap_parts *gap = &model->idle.closed;
    struct recompile_tally *tally = state;

    if (!event->counts)
        return;
    if (!tally->first_work)
        tally->first_work = event->work.start;
    if (gap->compiling_ns < SHORTEST_COMPILATION_NS)
        return;

    struct compilations *at_line =
        SIDE_ENTRY(&model->replay->arena, tally->by_line, gap->compiling_stack->line->index);

    at_line->unfinished_ns += gap->compiling_ns;
    at_line->stack = gap->compiling_stack;
    if (activity_compiler(&replay_stack(model->replay, event->work.stack)->frames))
        return;
    if (!at_line->count++) {
        at_line->first = event->work.start;
        at_line->first_ns = at_line->unfinished_ns;
    }
    at_line->ns += at_line->unfinished_ns;
    at_line->unfinished_ns = 0;
    at_line->last = event->work.start;
}

static const char *advice_for(const char *compiler)
{
    if (strcmp(compiler, "XLA") == 0)
        return "Each new shape or static argument compiles again: pad to a few shapes, and call "
               "jax.jit once, outside the loop.";
    if (strcmp(compiler, "torch.compile") == 0)
        return "Pad to a few shapes or pass dynamic=True; TORCH_LOGS=recompiles names the cause.";
    if (strcmp(compiler, "cuDNN") == 0)
        return "Each new shape needs a new plan: pad to a few shapes, or turn cudnn.benchmark off.";
    return "Compile once and keep the kernel, and pass what changes as an argument.";
}

/* Warm-up compiles many things too, but it ends early. */
static void apply(struct verdict *verdict, const struct model *model, const void *state)
{
    const struct recompile_tally *tally = state;
    uint64_t working = since(tally->first_work, model->replay->timelines.any.busy_until);

    VEC_EACH(each, tally->by_line) {
        const struct compilations *rounds = *each;

        if (!rounds || rounds->count < FEWEST || rounds->last - rounds->first < working / 2 ||
            !rule_matters(model, rounds->ns - rounds->first_ns, 5))
            continue;

        const char *compiler = activity_compiler(&rounds->stack->frames);

        compiler = compiler ? compiler : "PTX";
        verdict_explain(verdict, rounds->stack->line);
        verdict_add(
            verdict,
            (struct finding){
                .rule = "recompile",
                .stack = rounds->stack,
                .count = rounds->count,
                .has_saving = true,
                .saving_ns = rounds->ns - rounds->first_ns,
                .title = SAY("The GPU waits while code is compiled %s times, for %s each (%s)",
                             COUNT(rounds->count), TIME(rounds->ns / rounds->count), compiler),
                .evidence = SAY("in %s", rounds->stack->line->label),
                .advice = advice_for(compiler),
            });
    }
}

static const char *can_judge(const struct model *model)
{
    return replay_measured(model->replay, MEASURED_HOST) ? rule_needs_all_gpu_records(model)
                                                         : "has no samples of host threads";
}

static void carry_tally(struct carry *carry, void *state)
{
    struct recompile_tally *tally = state;

    CARRY(carry, &tally->first_work);
    CARRY_TABLE(carry, tally->by_line, rounds) {
        CARRY(carry, &rounds->count, &rounds->ns, &rounds->first_ns, &rounds->first, &rounds->last,
              &rounds->unfinished_ns);
        CARRY_LINK(carry, stack, rounds->stack);
    }
}

const struct rule recompile_rule = {
    "recompile",         apply,
    can_judge,           .types = ON(RECORD_KERNEL) | ON(RECORD_COPY),
    .observe = observe,  .tally_size = sizeof(struct recompile_tally),
    .carry = carry_tally};
