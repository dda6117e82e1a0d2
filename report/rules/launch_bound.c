#include "report/rules/rules.h"

enum { FEWEST = 500 };

/* One finding for the run: a loop of several kernels has one cure. */
void rule_launch_bound(struct model *model)
{
    const struct kernel *worst = NULL;
    uint64_t launches = 0, idle = 0, work = 0;

    VEC_EACH(each, model->gpu.kernels) {
        const struct kernel *kernel = *each;

        launches += kernel->starved;
        idle += kernel->starved_ns;
        work += scaled(kernel->ns, kernel->starved, kernel->launches);
        if (!worst || kernel->starved_ns > worst->starved_ns)
            worst = kernel;
    }
    if (!worst || launches < FEWEST || idle < work / 2 || !rules_matters(model, idle, 5) ||
        model_lacks(model, LOSS_GPU))
        return;
    rules_add(model,
              (struct finding){
                  "launch-bound",
                  .stack = worst->main_stack,
                  .count = launches,
                  .has_saving = true,
                  .saving_ns = idle,
                  .title = SAY("The GPU waits for the host to launch %s short kernels of %s each",
                               COUNT(launches), TIME(work / launches)),
                  .evidence = SAY("most often %s%s%s", worst->short_name,
                                  worst->main_stack ? ", launched in " : "",
                                  worst->main_stack ? worst->main_stack->line->label : ""),
                  .advice = "Capture the loop in a CUDA graph, or fuse the kernels.",
              });
}
