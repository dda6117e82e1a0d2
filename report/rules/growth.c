#include "report/rules/rule.h"

/* Blocks that are freed in the end, or that a framework pools, may be a structure being built. */
enum { FEWEST_RISES = 8, FEWEST_RISES_IF_FREED = 32, SMALLEST = 64 << 10 };
enum { TENSOR_PEAK_DIVISOR = 100, FEWEST_PASSES = 3 };

/* Where no launches are seen, allocations this close together are one burst. */
#define BURST_NS NS_PER_MS

struct climb {
    uint64_t high_bytes, rises, first_rise, last_rise, launches_at_rise;
};

struct growth_tally {
    SIDE_TABLE(struct climb) by_site;
};

/* A burst of allocations with no GPU work in between is one rise: that is set-up, not growth. */
static void note_rise(struct climb *climb, const struct model *model,
                      const struct allocation *added)
{
    uint64_t launches = model->kernels.launches,
             live = memory_at(&model->memory, added->site)->live_bytes;

    if (live <= climb->high_bytes)
        return;
    climb->high_bytes = live;
    if (!climb->rises)
        climb->first_rise = added->time;
    if (!climb->rises || (launches ? launches != climb->launches_at_rise
                                   : since(climb->last_rise, added->time) > BURST_NS))
        climb->rises++;
    climb->last_rise = added->time;
    climb->launches_at_rise = launches;
}

static void observe(void *state, const struct model *model, const struct event *event)
{
    const struct allocation *allocation = event->allocation;
    struct arena *arena = &model->replay->arena;
    struct growth_tally *tally = state;

    if (event->former_site) {
        const struct site_memory *left = memory_at(&model->memory, event->former_site);
        struct climb *climb = SIDE_ENTRY(arena, tally->by_site, event->former_site->index);

        climb->high_bytes = smaller(climb->high_bytes, larger(left->peak_bytes, left->live_bytes));
    }
    if (allocation && (event->former_site || allocation->is_counted))
        note_rise(SIDE_ENTRY(arena, tally->by_site, allocation->site->index), model, allocation);
}

static bool keeps_climbing(uint64_t first_rise, uint64_t last_rise, uint64_t start, uint64_t period)
{
    return since(first_rise, last_rise) >= period / 2 && since(start, last_rise) >= period / 4 * 3;
}

static struct finding climbing(const struct model *model, const struct climb *climb, uint64_t bytes,
                               uint64_t blocks, const char *what)
{
    return (struct finding){.count = blocks,
                            .bytes = bytes,
                            .urgency = URGENT,
                            .title = SAY("Memory keeps climbing: up %s times in %s, to %s in %s %s",
                                         COUNT(climb->rises),
                                         TIME(since(climb->first_rise, climb->last_rise)),
                                         BYTES(bytes), COUNT(blocks), what)};
}

static const char *advice_for_tensors(const struct model *model, const struct stack *stack)
{
    static const char *const advice[ALLOCATORS] = {
        [ALLOCATOR_PYTORCH] = "Each step keeps a result, and with it perhaps its graph: keep "
                              ".item() or .detach(), or run under torch.no_grad().",
        [ALLOCATOR_JAX] = "Each step keeps a result on the GPU: keep jax.device_get() of it, or "
                          "only the figures that you need.",
        [ALLOCATOR_CUPY] = "Each step keeps an array on the GPU: keep its .get(), or only the "
                           "figures that you need. A slice keeps the whole array.",
        [ALLOCATOR_RMM] =
            "Each step keeps a buffer on the GPU: release it, or copy it to the host.",
    };
    enum tensor_allocator allocator = segments_allocator_in(stack);

    /* The stack does not tell where the framework is not an installed package. */
    for (enum tensor_allocator each = 0; allocator == ALLOCATORS && each < ALLOCATORS; each++)
        allocator = model->segments.of[each].is_seen ? each : allocator;
    return advice[allocator % ALLOCATORS];
}

static bool is_among_repeats(const struct layer *layer)
{
    while (layer && !layer->is_repeated)
        layer = layer->parent;
    return layer;
}

/*
 * One pass through a deep model looks like a loop, with a layer for each step. What lies outside
 * the repeated layers shows how often the model was called.
 */
static bool is_in_first_passes(const struct model *model, const struct tensor_line *line)
{
    const struct layer *layer = line->stack->layer;
    uint64_t passes = 0;

    VEC_EACH(work, model->layers.work) {
        const struct layer *in = (*work)->stack->layer;

        if (layer && in && in->model == layer->model && !is_among_repeats(in))
            passes = larger(passes, (*work)->count);
    }
    return passes && passes < FEWEST_PASSES;
}

static bool compiles_after(const struct model *model, uint64_t time)
{
    VEC_EACH(charge, model->idle.charges.list)
        if ((*charge)->activity == DOING_COMPILING && (*charge)->when.last > time)
            return true;
    return false;
}

/*
 * A network's activations climb in its first step, so a climb must come from work that goes round.
 * With no steady steps to show that, each rise must keep a tensor, and the warm-up must be over.
 */
static bool climbs_in_a_loop(const struct model *model, const struct tensor_line *line)
{
    uint64_t halfway = line->first_rise + since(line->first_rise, line->last_rise) / 2;

    return !is_in_first_passes(model, line) &&
           (model->steps.count || (line->high_blocks >= line->rises - line->rises / 8 &&
                                   !compiles_after(model, halfway)));
}

/*
 * A cache of keys and values grows too, but in a few tensors. The lines of one kept graph are one
 * finding.
 */
static void find_in_tensors(struct verdict *verdict, const struct model *model)
{
    const struct tensors *tensors = &model->tensors;
    const struct tensor_line *worst = NULL;
    uint64_t start = model->steps.count ? model->steps.start_ns : tensors->first_time, bytes = 0,
             blocks = 0, lines = 0;

    VEC_EACH(each, tensors->lines) {
        const struct tensor_line *line = *each;

        if (line->rises < FEWEST_RISES_IF_FREED || line->high_blocks < line->rises / 2 ||
            !keeps_climbing(line->first_rise, line->last_rise, start,
                            since(start, tensors->last_time)) ||
            !climbs_in_a_loop(model, line))
            continue;
        bytes += line->high_bytes;
        blocks += line->high_blocks;
        lines++;
        worst = worst && worst->high_bytes >= line->high_bytes ? worst : line;
    }
    if (!worst || bytes < tensors->peak_bytes / TENSOR_PEAK_DIVISOR)
        return;

    struct finding finding =
        climbing(model, &(struct climb){0, worst->rises, worst->first_rise, worst->last_rise},
                 smaller(bytes, tensors->peak_bytes), blocks, "tensors");

    finding.stack = worst->stack;
    finding.evidence =
        SAY("allocated in %s%s", worst->stack->line->label,
            lines > 1 ? SAY(", and at %s more line%s", COUNT(lines - 1), PLURAL(lines - 1)) : "");
    finding.advice = advice_for_tensors(model, worst->stack);
    verdict_add(verdict, finding);
}

static void apply(struct verdict *verdict, const struct model *model, const void *state)
{
    const struct growth_tally *tally = state;
    uint64_t start = model->memory.first_time;
    uint64_t period =
        since(start, larger(model->memory.last_time, model->replay->timelines.any.busy_until));

    VEC_EACH(each, model->memory.sites) {
        const struct site_memory *used = *each;
        const struct site *site = used->site;
        const struct climb *climb = SIDE_READ(tally->by_site, site->index);
        bool is_lost = used->leaked_bytes >= used->peak_bytes / 2 &&
                       used->leaked_blocks >= used->allocations / 2 &&
                       !site->line->location.is_framework;

        if (climb->rises < (is_lost ? FEWEST_RISES : FEWEST_RISES_IF_FREED) ||
            used->peak_blocks < FEWEST_RISES || used->peak_bytes < SMALLEST ||
            !keeps_climbing(climb->first_rise, climb->last_rise, start, period) ||
            segments_are_seen_into(&model->segments, used->stack))
            continue;

        struct finding finding =
            climbing(model, climb, used->peak_bytes, used->peak_blocks, "blocks");

        finding.stack = used->stack;
        finding.site = site;
        finding.evidence = SAY("allocated in %s", site->label);
        finding.advice = "Release each step's block once it is done with, or a longer run will run "
                         "out of memory.";
        verdict_add(verdict, finding);
    }
    find_in_tensors(verdict, model);
}

static void carry_tally(struct carry *carry, void *state)
{
    struct growth_tally *tally = state;

    CARRY_TABLE(carry, growth.by_site, tally->by_site, climb)
        CARRY(carry, climb, .high_bytes = &climb->high_bytes, .rises = &climb->rises,
              .first_rise = &climb->first_rise, .last_rise = &climb->last_rise,
              .launches_at_rise = &climb->launches_at_rise);
}

const struct rule growth_rule = {apply, .types = ON(RECORD_ALLOC) | ON(RECORD_NAME),
                                 .observe = observe, .tally_size = sizeof(struct growth_tally),
                                 .carry = carry_tally};
