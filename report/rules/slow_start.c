#include "report/rules/rules.h"

#define SHORTEST_NS (10 * NS_PER_MS)

static bool matters(const struct model *model, uint64_t ns)
{
    return ns >= SHORTEST_NS && ns >= model_wall_ns(model) / 50;
}

static void find_jit(struct model *model, const struct startup *startup)
{
    const struct record_device *device = catalog_device(&model->catalog, 0);
    unsigned architecture = (unsigned)(device->major * 10 + device->minor);

    if (!matters(model, startup->needless_jit_ns))
        return;
    rules_add(model, (struct finding){
                         "slow-start",
                         .stack = startup->jit_stack,
                         .count = startup->needless_jits,
                         .has_saving = true,
                         .saving_ns = startup->needless_jit_ns,
                         .title = SAY("The driver compiled %s module%s that had no code for sm_%u",
                                      COUNT(startup->needless_jits), PLURAL(startup->needless_jits),
                                      architecture),
                         .evidence = SAY(
                             "%s%s%severy run pays this until the driver's cache has the result",
                             startup->jit_stack ? "in " : "",
                             startup->jit_stack ? startup->jit_stack->line->label : "",
                             startup->jit_stack ? "; " : ""),
                         .advice = SAY("Build with -arch=sm_%u.", architecture),
                     });
}

static void find_eager(struct model *model, const struct startup *startup)
{
    if (!startup->is_eager || !matters(model, startup->ns[SPAN_LOAD]))
        return;
    rules_add(model, (struct finding){
                         "slow-start",
                         .count = 1,
                         .has_saving = true,
                         .saving_ns = startup->ns[SPAN_LOAD],
                         .title = SAY("Every module is loaded up front, used or not: %s",
                                      TIME(startup->ns[SPAN_LOAD])),
                         .evidence = "the driver is in eager loading mode",
                         .advice = "Unset CUDA_MODULE_LOADING, or set it to LAZY.",
                     });
}

static void find_unused(struct model *model, const struct startup *startup)
{
    VEC_EACH(load, startup->loads) {
        if (load->is_used || !matters(model, load->ns) || !load->stack ||
            load->stack->line->location.library)
            continue;
        rules_add(model, (struct finding){
                             "slow-start",
                             .stack = load->stack,
                             .count = 1,
                             .has_saving = true,
                             .saving_ns = load->ns,
                             .title = SAY("GPU code is loaded but never used: %s", load->name),
                             .evidence = SAY("in %s", load->stack->line->label),
                             .advice = "Load it when it is first needed.",
                         });
    }
}

void rule_slow_start(struct model *model)
{
    const struct startup *startup = &model->host.startup;

    find_jit(model, startup);
    find_eager(model, startup);
    if (model_is_complete(model) && !startup->is_eager && !model_lacks(model, LOSS_OTHER))
        find_unused(model, startup);
}
