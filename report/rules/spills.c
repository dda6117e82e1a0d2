#include "report/code/launch_shape.h"
#include "report/rules/kernel_savings.h"
#include "report/rules/kernel_stacks.h"
#include "report/rules/local_cost.h"
#include "report/rules/rule.h"

enum { LEAST_PERCENT = 5, LEAST_PERCENT_OF_KERNEL = 20 };

/* Larger arrays fit neither in registers nor in shared memory, so there is nothing to advise. */
enum { LARGEST_ARRAY = 512 };

struct local_case {
    const struct kernel *kernel;
    const struct gpu_function *function;
    const struct shape_time *shape;
    uint64_t local_bytes;
};

static const char *spill_advice(const struct model *model, const struct local_case *local)
{
    const struct gpu_function *function = local->function;
    const struct record_shape *shape = local->shape->record;
    uint64_t threads = shape_block_threads(shape);
    uint64_t file = catalog_device(&model->replay->catalog, local->shape->device)->registers;
    uint64_t wanted = local_cost_registers_wanted(function);
    const char *room = threads * wanted > file ? ", and launch smaller blocks" : "";

    switch (function->cap) {
    case CAP_OF_LAUNCH_BOUNDS:
        return SAY("Its __launch_bounds__ leave %s registers a thread, and it needs up to %s: ask "
                   "for fewer blocks or threads there%s.",
                   COUNT(function->most_registers), COUNT(wanted), room);
    case CAP_OF_OPTION:
        return SAY("-maxrregcount or __maxnreg__ leaves it %s registers a thread, and it needs "
                   "up to %s: raise or remove that limit%s.",
                   COUNT(function->most_registers), COUNT(wanted), room);
    default:
        return "It holds more values than a thread has registers: unroll less, give each thread a "
               "smaller tile, or split the kernel.";
    }
}

static void judge(struct verdict *verdict, const struct model *model,
                  const struct local_case *local, enum local_use use)
{
    const struct kernel *kernel = local->kernel;
    const struct kernel_time *time = kernel_times_of(&model->kernels, kernel);
    struct local_cost cost = local_cost_of(model, kernel, use);
    uint64_t saving = kernel_savings_ns(model, kernel, cost.remaining);

    if (!rule_gpu_matters(model, saving, LEAST_PERCENT) ||
        cost.remaining > 1 - LEAST_PERCENT_OF_KERNEL / 100.0)
        return;

    const struct stack *stack = kernel_instruction_stack(model, kernel, cost.hottest);
    bool has_line = stack != kernel_launch_stack(model, kernel);
    bool spills = use == LOCAL_SPILLS;

    if (!kernel_savings_is_users(model, kernel, has_line ? stack->line->location.frame : NULL))
        return;
    verdict_add(
        verdict,
        (struct finding){
            .stack = stack,
            .kernel = kernel,
            .count = time->launches,
            .bytes = local->local_bytes,
            .has_saving = true,
            .saving_ns = saving,
            .title =
                SAY(spills ? "%s spills registers, and has %s of local memory a thread"
                           : "%s indexes an array at run time, and has %s of local memory a thread",
                    kernel->short_name, BYTES(local->local_bytes)),
            .evidence = SAY("%s of the instructions that it runs load or store %s, %s %s%s",
                            figure_share(cost.instruction_share).text, spills ? "them" : "it",
                            has_line ? "most in" : "launched in", stack->line->label,
                            has_line ? "" : "; build with -lineinfo for the line"),
            .advice = spills ? spill_advice(model, local)
                             : "Registers cannot be indexed at run time. Give the loops over the "
                               "array a constant count and #pragma unroll, or where data decides "
                               "the index, keep it in shared memory as array[index][threadIdx.x].",
        });
}

static void apply(struct verdict *verdict, const struct model *model, const void *tally)
{
    (void)tally;
    VEC_EACH(kernel, model->replay->kernels.list) {
        const struct code_facts *facts = kernel_code_of(&model->code, *kernel);
        const struct shape_time *shape = kernel_times_of(&model->kernels, *kernel)->main_shape;

        if (!facts->knows_spills || facts->is_debug || facts->is_unscheduled || facts->waits)
            continue;

        struct local_case local = {
            *kernel, facts->function, shape,
            larger(shape->record->local_bytes, facts->function->record->local_bytes)};

        if (facts->spills)
            judge(verdict, model, &local, LOCAL_SPILLS);
        if (facts->by_space[SPACE_LOCAL] > facts->spills && local.local_bytes <= LARGEST_ARRAY)
            judge(verdict, model, &local, LOCAL_ARRAYS);
    }
}

const struct rule spills_rule = {apply};
