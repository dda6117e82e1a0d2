#include "report/rules/rule.h"

#define SHORTEST_NS (10 * NS_PER_MS)

static bool matters(const struct model *model, uint64_t ns)
{
    return ns >= SHORTEST_NS && ns >= replay_wall_ns(model->replay) / 50;
}

/* The user cannot rebuild one of NVIDIA's libraries. */
static const char *jit_advice(const struct model *model, const struct stack *stack,
                              unsigned architecture)
{
    const struct location *location = stack ? &stack->line->location : NULL;

    if (!location || !location->library)
        return SAY("Build with -arch=sm_%u.", architecture);
    return "The code is a library's own: keep the driver's cache from run to run "
           "(CUDA_CACHE_PATH), or try a newer release of the library.";
}

static void find_jit(struct verdict *verdict, const struct model *model,
                     const struct startup *startup)
{
    const struct record_device *device = catalog_device(&model->replay->catalog, 0);
    unsigned architecture = (unsigned)(device->major * 10 + device->minor);

    /* With either of these, it is debug-setting's. */
    if (!matters(model, startup->needless_jit_ns) ||
        rule_variable_is(model, "CUDA_FORCE_PTX_JIT", "1") ||
        rule_variable_is(model, "CUDA_CACHE_DISABLE", "1"))
        return;
    verdict_add(
        verdict,
        (struct finding){
            .stack = startup->jit_stack,
            .count = startup->needless_jits,
            .happens_once = true,
            .has_saving = true,
            .saving_ns = startup->needless_jit_ns,
            .title =
                SAY("The driver compiled %s module%s that had no code for sm_%u",
                    COUNT(startup->needless_jits), PLURAL(startup->needless_jits), architecture),
            .evidence = SAY("%s%s%severy run pays this until the driver's cache has the result",
                            startup->jit_stack ? "in " : "",
                            startup->jit_stack ? startup->jit_stack->line->label : "",
                            startup->jit_stack ? "; " : ""),
            .advice = jit_advice(model, startup->jit_stack, architecture),
        });
}

static void find_eager(struct verdict *verdict, const struct model *model,
                       const struct startup *startup)
{
    if (!startup->is_eager || !matters(model, startup->ns[SPAN_LOAD]))
        return;
    verdict_add(verdict, (struct finding){
                             .count = 1,
                             .happens_once = true,
                             .has_saving = true,
                             .saving_ns = startup->ns[SPAN_LOAD],
                             .title = SAY("Every module is loaded up front, used or not: %s",
                                          TIME(startup->ns[SPAN_LOAD])),
                             .evidence = "the driver is in eager loading mode",
                             .advice = "Unset CUDA_MODULE_LOADING, or set it to LAZY.",
                         });
}

static void find_unused(struct verdict *verdict, const struct model *model,
                        const struct startup *startup)
{
    VEC_EACH(load, startup->loads) {
        if (load->is_used || !matters(model, load->ns) || !load->stack ||
            load->stack->line->location.library)
            continue;
        verdict_add(verdict, (struct finding){
                                 .stack = load->stack,
                                 .count = 1,
                                 .happens_once = true,
                                 .has_saving = true,
                                 .saving_ns = load->ns,
                                 .title = SAY("GPU code is loaded but never used: %s", load->name),
                                 .evidence = SAY("in %s", load->stack->line->label),
                                 .advice = "Load it when it is first needed.",
                             });
    }
}

static void apply(struct verdict *verdict, const struct model *model, const void *state)
{
    const struct startup *startup = &model->startup;

    (void)state;
    find_jit(verdict, model, startup);
    find_eager(verdict, model, startup);
    if (replay_is_complete(model->replay) && !startup->is_eager &&
        !replay_lacks(model->replay, LOSS_OTHER))
        find_unused(verdict, model, startup);
}

const struct rule slow_start_rule = {apply};
