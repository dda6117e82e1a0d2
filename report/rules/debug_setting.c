#include "report/rules/free_run.h"
#include "report/rules/rule.h"

#define SHORTEST_COMPILING_NS (10 * NS_PER_MS)

struct debug_setting_tally {
    struct free_run run;

    /* From the catalog, which has them before the first kernel. */
    bool has_looked, launches_block, has_one_connection;
};

static void observe(void *state, const struct model *model, const struct event *event)
{
    struct debug_setting_tally *tally = state;

    if (!tally->has_looked) {
        tally->launches_block = rule_variable_is(model, "CUDA_LAUNCH_BLOCKING", "1");
        tally->has_one_connection = rule_variable_is(model, "CUDA_DEVICE_MAX_CONNECTIONS", "1");
        tally->has_looked = event->type == RECORD_KERNEL;
    }
    if (tally->launches_block || tally->has_one_connection)
        free_run_observe(&tally->run, model, event, tally->launches_block);
}

static void find_held_work(struct verdict *verdict, const struct model *model,
                           const struct free_run *run)
{
    bool blocks = rule_variable_is(model, "CUDA_LAUNCH_BLOCKING", "1");
    uint64_t saving = free_run_saving_ns(run), launches = model->kernels.launches;

    if (!rule_idle_matters(model, saving, 5))
        return;
    verdict_add(
        verdict,
        (struct finding){
            .count = launches,
            .has_saving = true,
            .saving_ns = saving,
            .title = blocks ? "CUDA_LAUNCH_BLOCKING=1 makes the host and the GPU take turns"
                            : "CUDA_DEVICE_MAX_CONNECTIONS=1 makes streams take turns",
            .evidence = blocks ? SAY("each of %s launches waits for its kernel to end, which costs "
                                     "%s a launch",
                                     COUNT(launches), TIME(scaled(saving, 1, launches)))
                               : "they share one queue, so work waits behind other streams' work "
                                 "although the GPU has room for it",
            .advice = blocks ? "Unset CUDA_LAUNCH_BLOCKING, also where the program sets it itself: "
                               "it only helps to find which kernel failed."
                             : "Unset CUDA_DEVICE_MAX_CONNECTIONS, unless the program relies on "
                               "kernels starting in the order of their launches.",
        });
}

static void find_compiling(struct verdict *verdict, const struct model *model)
{
    const struct startup *startup = &model->startup;
    bool is_forced = rule_variable_is(model, "CUDA_FORCE_PTX_JIT", "1") && startup->needless_jits;
    uint64_t saving = is_forced ? startup->needless_jit_ns : startup->ns[SPAN_JIT];

    if ((!is_forced && !rule_variable_is(model, "CUDA_CACHE_DISABLE", "1")) ||
        saving < larger(SHORTEST_COMPILING_NS, replay_wall_ns(model->replay) / 50))
        return;
    verdict_add(verdict,
                (struct finding){
                    .stack = startup->jit_stack,
                    .count = 1,
                    .happens_once = true,
                    .has_saving = true,
                    .saving_ns = saving,
                    .title = is_forced
                                 ? "CUDA_FORCE_PTX_JIT=1 makes the driver compile every kernel"
                                 : "CUDA_CACHE_DISABLE=1 makes every run compile its PTX again",
                    .evidence = SAY("the driver compiled for %s", TIME(saving)),
                    .advice = is_forced ? "Unset CUDA_FORCE_PTX_JIT, so that the driver uses the "
                                          "machine code in the binary."
                                        : "Unset CUDA_CACHE_DISABLE, so that only the first run "
                                          "compiles.",
                });
}

/* A framework that keeps no cache takes each tensor from the driver, and each free waits. */
static void find_no_cache(struct verdict *verdict, const struct model *model, const char *framework,
                          const char *variable)
{
    VEC(const struct line *) lines = {0};
    uint64_t saving = 0, frees = 0;

    VEC_EACH(each, model->memory.sites) {
        const struct site_memory *used = *each;
        const struct line *line = used->site->line;

        if (used->api != API_MALLOC || !line->location.through ||
            strcmp(line->location.through, framework) != 0)
            continue;
        saving += scaled(allocator_native_ns(&model->allocator, used->site),
                         since(used->peak_blocks, used->frees), used->allocations);
        frees += used->frees;
        VEC_PUSH(verdict->arena, lines, line);
    }
    if (!rule_matters(model, saving, 3))
        return;
    VEC_EACH(line, lines)
        verdict_explain(verdict, *line);
    verdict_add(
        verdict,
        (struct finding){
            .count = frees,
            .has_saving = true,
            .saving_ns = saving,
            .title = SAY("%s=%s turns off %s's cache of GPU memory", variable,
                         catalog_variable(&model->replay->catalog, variable), framework),
            .evidence = SAY("%s blocks were taken from the driver and given back", COUNT(frees)),
            .advice = SAY("Unset %s: it only helps to find memory errors.", variable),
        });
}

static void apply(struct verdict *verdict, const struct model *model, const void *state)
{
    const struct debug_setting_tally *tally = state;
    const char *no_caching =
        catalog_variable(&model->replay->catalog, "PYTORCH_NO_CUDA_MEMORY_CACHING");

    find_held_work(verdict, model, &tally->run);
    find_compiling(verdict, model);

    /* Older releases of PyTorch take any value for a yes. With a cache, few blocks are freed. */
    if (no_caching && strcmp(no_caching, "0") != 0)
        find_no_cache(verdict, model, "PyTorch", "PYTORCH_NO_CUDA_MEMORY_CACHING");
    if (rule_variable_is(model, "XLA_PYTHON_CLIENT_ALLOCATOR", "platform"))
        find_no_cache(verdict, model, "JAX", "XLA_PYTHON_CLIENT_ALLOCATOR");
}

static void carry_tally(struct carry *carry, void *state)
{
    free_run_carry(carry, &((struct debug_setting_tally *)state)->run);
}

const struct rule debug_setting_rule = {
    apply, .types = ON(RECORD_KERNEL) | ON(RECORD_COPY) | ON(RECORD_CALL) | ON(RECORD_FREE),
    .observe = observe, .tally_size = sizeof(struct debug_setting_tally), .carry = carry_tally};
