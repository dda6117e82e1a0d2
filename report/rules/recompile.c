#include "common/trace/numbered.h"
#include "report/rules/rule.h"
#include "report/util/hashing.h"

enum { FEWEST = 5 };

#define SHORTEST_COMPILATION_NS (2 * NS_PER_MS)

struct compilations {
    uint64_t count, ns, first_ns, first, last;
    uint64_t kernels; /* a bit for each name of a kernel that ended a round, by its hash */
    const struct stack *stack;
};

struct recompile_tally {
    SIDE_TABLE(struct compilations) by_line;
    uint64_t first_work;
    uint64_t compiling_thread; /* that has called a compiler and not yet returned, or 0 */
    uint64_t unfinished_ns, longest_gap_ns;
    const struct stack *unfinished_stack;
};

static bool is_compiling(const struct model *model, uint64_t stack)
{
    return activity_compiler(&replay_stack(model->replay, stack)->frames);
}

static void on_sample(struct recompile_tally *tally, const struct model *model,
                      const struct record_host_sample *sample)
{
    const struct frame *frame = replay_stack(model->replay, sample->stack)->line->location.frame;

    if (!frame || !frame_is_users(frame))
        return;
    if (is_compiling(model, sample->stack))
        tally->compiling_thread = sample->thread;
    else if (sample->thread == tally->compiling_thread)
        tally->compiling_thread = 0;
}

/* A compiler numbers the kernels that it makes, so a new number is no new kernel. */
static uint64_t bit_of(const struct kernel *kernel)
{
    char pattern[NUMBERED_PATTERN_SIZE];

    numbered_pattern(kernel->symbol, pattern);
    return UINT64_C(1) << XXH3_64bits(pattern, strlen(pattern)) % 64;
}

static void end_round(struct recompile_tally *tally, const struct model *model,
                      const struct gpu_work *work)
{
    struct compilations *at_line =
        SIDE_ENTRY(&model->replay->arena, tally->by_line, tally->unfinished_stack->line->index);

    if (!at_line->count++) {
        at_line->first = work->start;
        at_line->first_ns = tally->unfinished_ns;
    }
    at_line->stack = tally->unfinished_stack;
    at_line->ns += tally->unfinished_ns;
    at_line->last = work->start;
    at_line->kernels |= work->shape ? bit_of(work->shape->kernel) : 0;
}

/*
 * A compiler that tries kernels out ends many gaps itself, from its own stack or from its helper
 * threads. Only the program's work ends a round.
 */
static void on_work(struct recompile_tally *tally, const struct model *model,
                    const struct gpu_work *work)
{
    const struct gap_parts *gap = &model->idle.closed;

    if (!tally->first_work)
        tally->first_work = work->start;
    if (gap->compiling_ns >= SHORTEST_COMPILATION_NS) {
        tally->unfinished_ns += gap->compiling_ns;
        if (gap->compiling_ns > tally->longest_gap_ns) {
            tally->longest_gap_ns = gap->compiling_ns;
            tally->unfinished_stack = gap->compiling_stack;
        }
    }
    if (!tally->unfinished_stack || is_compiling(model, work->stack) ||
        (tally->compiling_thread && (!work->stack || work->thread != tally->compiling_thread)))
        return;

    /* Making a model's weights compiles the same few functions for each layer's shape, once. */
    if (!activity_is_initializing(&tally->unfinished_stack->frames))
        end_round(tally, model, work);
    tally->unfinished_ns = tally->longest_gap_ns = 0;
    tally->unfinished_stack = NULL;
}

static void observe(void *state, const struct model *model, const struct event *event)
{
    if (event->counts && event->type == RECORD_HOST_SAMPLE)
        on_sample(state, model, &event->record->host_sample);
    else if (event->counts)
        on_work(state, model, &event->work);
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
/*
 * JAX and CuPy compile each operation at its first use, so one pass through a line may compile
 * many. In a loop the same ones come back. Other compilers' kernels change names with their shapes.
 */
static bool is_first_use(const struct compilations *rounds, const char *compiler)
{
    return (strcmp(compiler, "XLA") == 0 || frames_mention(&rounds->stack->frames, "/cupy/")) &&
           rounds->count <= 2 * (uint64_t)__builtin_popcountll(rounds->kernels);
}

static void apply(struct verdict *verdict, const struct model *model, const void *state)
{
    const struct recompile_tally *tally = state;
    uint64_t working = since(tally->first_work, model->replay->timelines.any.busy_until);

    VEC_EACH(each, tally->by_line) {
        const struct compilations *rounds = *each;

        if (!rounds || rounds->count < FEWEST || rounds->last - rounds->first < working / 2 ||
            !rule_idle_matters(model, rounds->ns - rounds->first_ns, 5))
            continue;

        const char *compiler = activity_compiler(&rounds->stack->frames);

        compiler = compiler ? compiler : "PTX";
        if (is_first_use(rounds, compiler))
            continue;
        verdict_explain(verdict, rounds->stack->line);
        verdict_add(
            verdict,
            (struct finding){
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

static void carry_tally(struct carry *carry, void *state)
{
    struct recompile_tally *tally = state;

    CARRY(carry, recompile, .first_work = &tally->first_work,
          .compiling_thread = &tally->compiling_thread, .unfinished_ns = &tally->unfinished_ns,
          .longest_gap_ns = &tally->longest_gap_ns, .unfinished_stack = &tally->unfinished_stack);
    CARRY_TABLE(carry, recompile.by_line, tally->by_line, rounds)
        CARRY(carry, compilations, .count = &rounds->count, .ns = &rounds->ns,
              .first_ns = &rounds->first_ns, .first = &rounds->first, .last = &rounds->last,
              .stack = &rounds->stack, .kernels = &rounds->kernels);
}

const struct rule recompile_rule = {
    apply, .types = ON(RECORD_KERNEL) | ON(RECORD_COPY) | ON(RECORD_HOST_SAMPLE),
    .observe = observe, .tally_size = sizeof(struct recompile_tally), .carry = carry_tally};
