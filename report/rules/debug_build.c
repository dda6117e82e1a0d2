#include "report/analyses/occupancy.h"
#include "report/rules/kernel_savings.h"
#include "report/rules/kernel_stacks.h"
#include "report/rules/rule.h"

#include <math.h>

enum { LEAST_PERCENT = 3, MOSTLY_PERCENT = 80 };

/* docs/findings.md gives the method, and docs/benchmarks.md how well it does. */
#define USUAL_GAIN 0.88
#define INSTRUCTION_NS 13.0
#define GAIN_FOR_INTEGER_SHARE 4.0
#define LEAST_READABLE_OCCUPANCY 0.02

/* One flag is one cause, however many kernels were built with it. */
struct slow_build {
    const struct kernel *worst;
    uint64_t kernels, launches, ns, saving_ns, worst_ns;
};

/* Templates and extensions are compiled with the user's flags, whoever launches them. */
static bool is_slowed(const struct model *model, const struct kernel *kernel)
{
    const struct code_facts *facts = kernel_code_of(&model->code, kernel);

    return (facts->is_debug || facts->is_unscheduled) && !facts->waits &&
           !kernel_launch_stack(model, kernel)->line->location.library;
}

/*
 * Unoptimized, a warp stalls after every instruction, and those stalls are what the kernel gains.
 * Straight code has one for each instruction. Else they show in how much a resident warp gets done.
 */
static double stalling_share(const struct model *model, const struct kernel *kernel,
                             const double *share)
{
    const struct code_facts *facts = kernel_code_of(&model->code, kernel);
    const struct shape_time *shape = kernel_times_of(&model->kernels, kernel)->main_shape;
    struct occupancy occupancy =
        occupancy_of(shape->record, catalog_device(&model->replay->catalog, shape->device));

    if (facts->instructions && !facts->loops && !facts->by_kind[SASS_CALL] && occupancy.waves > 0)
        return ceil(occupancy.waves) * facts->instructions * INSTRUCTION_NS /
               ratio(shape->ns, shape->launches);
    if (share[GAUGE_OCCUPANCY] >= LEAST_READABLE_OCCUPANCY)
        return GAIN_FOR_INTEGER_SHARE * share[GAUGE_INTEGER] / share[GAUGE_OCCUPANCY];
    return 1;
}

/* Readings of a mix speak for a kernel only if the others were built alike. */
static double remaining_of(const struct model *model, const struct kernel *kernel, bool are_alike)
{
    static const double unread[GAUGES];
    const struct judgement *judgement = bounds_of(&model->bounds, kernel);
    const double *share = are_alike || judgement_is_own(judgement) ? judgement->share : unread;
    struct share_range expected[GAUGES] = {{0}};

    /* Samples count those stalls, and the gain is at least that. */
    double sampled = blame_of(&model->blame, kernel) ? kernel_savings_own_pace(model, kernel) : 0;

    /* The bytes that its code addresses must be moved, whether or not a reading shows them. */
    expectations_narrow(&model->bounds.expectations, &model->replay->catalog, kernel, expected);
    return fmax(1 - fmin(fmax(stalling_share(model, kernel, share), sampled), USUAL_GAIN),
                fmax(share[GAUGE_MEMORY], expected[GAUGE_MEMORY].low) / BEST_UNIT_SHARE);
}

static void add_kernel(struct slow_build *build, const struct model *model,
                       const struct kernel *kernel, bool are_alike)
{
    const struct kernel_time *time = kernel_times_of(&model->kernels, kernel);
    uint64_t saving = kernel_savings_ns(model, kernel, remaining_of(model, kernel, are_alike));

    build->kernels++;
    build->launches += time->launches;
    build->ns += time->ns;
    build->saving_ns += saving;
    if (saving > build->worst_ns) {
        build->worst_ns = saving;
        build->worst = kernel;
    }
}

static void report(struct verdict *verdict, const struct model *model,
                   const struct slow_build *build, const char *flag, const char *advice)
{
    uint64_t saving = smaller(build->saving_ns, kernel_savings_most_ns(model));

    if (!build->worst || !rule_gpu_matters(model, saving, LEAST_PERCENT))
        return;

    const struct stack *stack = kernel_instruction_stack(model, build->worst, 0);
    uint64_t others = build->kernels - 1;
    const char *subject =
        others ? SAY("and %s other kernel%s were", COUNT(others), PLURAL(others)) : "was";

    verdict_add(verdict,
                (struct finding){
                    .stack = stack,
                    .kernel = build->worst,
                    .count = build->launches,
                    .has_saving = true,
                    .saving_ns = saving,
                    .title = SAY("%s %s compiled with %s, which turns optimization off",
                                 build->worst->short_name, subject, flag),
                    .evidence = SAY("%s of the kernels' time, in %s",
                                    SHARE(build->ns, model->kernels.ns), stack->line->label),
                    .advice = advice,
                });
}

static void apply(struct verdict *verdict, const struct model *model, const void *tally)
{
    struct slow_build debug = {0}, unscheduled = {0};
    uint64_t slowed_ns = 0;

    (void)tally;
    VEC_EACH(kernel, model->replay->kernels.list)
        slowed_ns += is_slowed(model, *kernel) ? kernel_times_of(&model->kernels, *kernel)->ns : 0;
    VEC_EACH(kernel, model->replay->kernels.list)
        if (is_slowed(model, *kernel))
            add_kernel(kernel_code_of(&model->code, *kernel)->is_debug ? &debug : &unscheduled,
                       model, *kernel, slowed_ns >= scaled(model->kernels.ns, MOSTLY_PERCENT, 100));
    report(verdict, model, &debug, "-G",
           "Build without -G (--device-debug), or switch off the debug option of what compiles it. "
           "-lineinfo keeps the source lines and costs nothing. Fused multiply-adds may then round "
           "differently.");
    report(verdict, model, &unscheduled, "ptxas -O0", "Build without -Xptxas -O0.");
}

const struct rule debug_build_rule = {apply};
