#include "report/rules/chain_findings.h"

/* A mask on square scores is taken to be causal, which spares a fused kernel this much. */
enum { CAUSAL_PERCENT = 45 };

void chain_paces_add(struct chain_paces *paces, const struct model *model,
                     const struct event *event, enum chain_kind first, enum chain_kind last)
{
    if (!event->counts || !model->chains.totals.count)
        return;
    for (enum chain_kind kind = first; kind <= last; kind++)
        gpu_pace_add(&paces->of_kind[kind], model, &event->work,
                     event->work.shape ? model->chains.last_gains[kind] : 0);
}

void chain_paces_carry(struct carry *carry, void *paces)
{
    struct gpu_pace *of_kind = ((struct chain_paces *)paces)->of_kind;

    CARRY_LIST(carry, chain_paces.of_kind, kind, CHAIN_KINDS, CHAIN_KINDS, NULL)
        gpu_pace_carry(carry, &of_kind[kind]);
}

/* The forward pass shows the code as it was written, and so is preferred. */
static uint64_t weight_of(const struct chain_total *total)
{
    enum { BACKWARD_DIVISOR = 8 };
    uint64_t gain_ns = since(total->fused_ns, total->ns);

    if (!total->count)
        return 0;
    return total->stack->phase == PHASE_BACKWARD ? gain_ns / BACKWARD_DIVISOR : gain_ns;
}

static const char *place_of(const struct model *model, const struct stack *stack, uint64_t others)
{
    const struct frame *frame = stack->line->location.frame;

    return SAY("in %s%s%s%s", stack->layer ? stack->layer->label : "",
               stack->layer ? ", from " : "",
               frame ? frame_label(&model->replay->arena, frame) : stack->line->label,
               others ? SAY(" and %s other line%s", COUNT(others), PLURAL(others)) : "");
}

/* Where the host sets the pace, it is still spared the launches. */
static uint64_t saving_of(const struct model *model, const struct chain_total *sum,
                          const struct gpu_pace *pace)
{
    uint64_t gain_ns = since(sum->fused_ns, sum->ns);

    return smaller(gain_ns, (uint64_t)((double)gain_ns * gpu_pace_share(pace, model)) +
                                scaled(sum->host_ns, gain_ns, sum->ns));
}

struct chain_case chain_case_of(const struct model *model, const struct chain_paces *paces,
                                enum chain_kind kind)
{
    struct arena *arena = &model->replay->arena;
    struct chain_case found = {{kind}};
    struct map lines = {0};
    uint64_t line_count = 0, forward = 0;

    VEC_EACH(each, model->chains.totals) {
        const struct chain_total *total = *each;
        const struct frame *frame = total->stack->line->location.frame;

        if (total->kind != kind)
            continue;

        void **seen = map_text_slot(&lines, arena, frame ? frame_label(arena, frame) : "");

        line_count += !*seen;
        *seen = *each;
        forward += total->stack->phase != PHASE_BACKWARD ? total->count : 0;
        chain_total_add(&found.sum, total);
        if (!found.shown || weight_of(total) > weight_of(found.shown))
            found.shown = total;
    }
    if (!found.shown)
        return found;
    if (kind == CHAIN_OPTIMIZER)
        found.sum.fused_ns = chains_fused_optimizer_ns(&model->chains);
    found.sum.fused_ns -=
        scaled(found.sum.fused_ns, CAUSAL_PERCENT * found.sum.masked, 100 * forward);
    found.place = place_of(model, found.shown->stack, line_count - 1);
    found.saving_ns = saving_of(model, &found.sum, &paces->of_kind[kind]);
    return found;
}

struct finding chain_finding(const struct chain_case *found)
{
    static const char *const kinds[CHAIN_KINDS] = {
        [CHAIN_ATTENTION] = "attention", [CHAIN_ELEMENTWISE] = "elementwise",
        [CHAIN_OPTIMIZER] = "optimizer", [CHAIN_IMAGE_LAYOUT] = "images",
        [CHAIN_CAST] = "types",          [CHAIN_STRIDED_COPY] = "order",
    };

    return (struct finding){.stack = found->shown->stack,
                            .kind = kinds[found->sum.kind],
                            .count = found->sum.count,
                            .rounds = found->sum.count,
                            .has_saving = true,
                            .saving_ns = found->saving_ns};
}
