#include "report/rules/kernel_savings.h"
#include "report/rules/kernel_stacks.h"
#include "report/rules/rule.h"

#include <math.h>

enum { LEAST_PERCENT = 3 };

/* docs/findings.md says how these were measured. */
#define USUAL_REMAINING 0.12
#define BEST_MEMORY_SHARE 0.9

/* One flag is one cause, however many kernels were built with it. */
struct slow_build {
    const struct kernel *worst;
    uint64_t kernels, launches, ns, saving_ns, worst_ns;
};

/* An optimized kernel still has the same bytes to move. */
static double remaining_of(const struct model *model, const struct kernel *kernel)
{
    const double *share = bounds_of(&model->bounds, kernel)->share;

    return fmax(USUAL_REMAINING, share[GAUGE_MEMORY] / BEST_MEMORY_SHARE);
}

static void add_kernel(struct slow_build *build, const struct model *model,
                       const struct kernel *kernel)
{
    const struct kernel_time *time = kernel_times_of(&model->kernels, kernel);
    uint64_t saving = kernel_savings_ns(model, kernel, remaining_of(model, kernel));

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

    if (!build->worst || !rule_matters(model, saving, LEAST_PERCENT))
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

    (void)tally;
    VEC_EACH(kernel, model->replay->kernels.list) {
        const struct code_facts *facts = kernel_code_of(&model->code, *kernel);

        /* Templates and extensions are compiled with the user's flags, whoever launches them. */
        if ((facts->is_debug || facts->is_unscheduled) && !facts->waits &&
            !kernel_launch_stack(model, *kernel)->line->location.library)
            add_kernel(facts->is_debug ? &debug : &unscheduled, model, *kernel);
    }
    report(verdict, model, &debug, "-G",
           "Build without -G (--device-debug), or switch off the debug option of what compiles it. "
           "-lineinfo keeps the source lines and costs nothing. Fused multiply-adds may then round "
           "differently.");
    report(verdict, model, &unscheduled, "ptxas -O0", "Build without -Xptxas -O0.");
}

const struct rule debug_build_rule = {apply};
