#include "report/rules/kernel_savings.h"

#include "report/code/launch_shape.h"
#include "report/rules/kernel_stacks.h"
#include "report/symbols/kernel_owners.h"

#include <math.h>

/* An empty kernel takes this long. */
#define START_AND_END_NS (2 * NS_PER_US)

/* The whole GPU starts a block this often at best, as measured on an H100 and an H200. */
#define CYCLES_TO_START_A_BLOCK 1.19

/* These launch the user's own loops. Any other library launches kernels of its own. */
static bool launches_users_code(const char *through)
{
    static const char *const models[] = {"Kokkos::", "RAJA::", "OpenACC", "OpenMP", "Triton"};

    for (size_t i = 0; i < COUNT_OF(models); i++)
        if (strncmp(through, models[i], strlen(models[i])) == 0)
            return true;
    return false;
}

bool kernel_savings_is_users(const struct model *model, const struct kernel *kernel,
                             const struct frame *line)
{
    const struct location *launch = &kernel_launch_stack(model, kernel)->line->location;

    if (launch->library || kernel_owners_communicates(kernel->name))
        return false;
    if (line)
        return frame_is_users(line);
    return !launch->through || launches_users_code(launch->through);
}

/* A faster GPU gains only the time for which the host had nothing to do but wait for it. */
uint64_t kernel_savings_most_ns(const struct model *model)
{
    enum { BUSY_PERCENT = 80 };
    uint64_t busy = model->account.by_activity[DOING_GPU_WORK], in_calls = 0;

    /* Launches then wait for room in the queue, which leaves no record. */
    if (busy >= scaled(model_active_ns(model), BUSY_PERCENT, 100))
        return busy;
    VEC_EACH(call, model->calls.list)
        in_calls += (*call)->ns;
    return smaller(busy, larger(in_calls, model->waits.ns));
}

double kernel_savings_starting_share(const struct model *model, const struct kernel *kernel)
{
    const double most_error = 1.05;
    const struct kernel_time *time = kernel_times_of(&model->kernels, kernel);
    double ns = 0;

    VEC_EACH(shape, time->shapes) {
        uint64_t khz = catalog_device(&model->replay->catalog, (*shape)->device)->clock_khz;

        ns += CYCLES_TO_START_A_BLOCK * ratio(NS_PER_MS, khz) *
              (double)shape_blocks((*shape)->record) * (double)(*shape)->launches;
    }

    /* A kernel that beats that pace shows that it is not this GPU's. */
    return ns < most_error * (double)time->ns ? fmin(ns / (double)time->ns, 1) : 0;
}

uint64_t kernel_savings_ns(const struct model *model, const struct kernel *kernel, double remaining)
{
    const struct kernel_time *time = kernel_times_of(&model->kernels, kernel);
    uint64_t working = since(time->launches * START_AND_END_NS, time->ns);

    /* Kernels that run side by side share the GPU's time. */
    double alone = fmin(ratio(model->account.by_activity[DOING_GPU_WORK], model->kernels.ns), 1);

    remaining = fmax(remaining, kernel_savings_starting_share(model, kernel));
    return smaller((uint64_t)((double)working * alone * fmax(1 - remaining, 0)),
                   kernel_savings_most_ns(model));
}

double kernel_savings_own_pace(const struct model *model, const struct kernel *kernel)
{
    static const char *const reasons[] = {"selected", "wait", "no_instructions",
                                          "branch_resolving"};
    const struct kernel_stalls *stalled = SIDE_READ(model->stalls.by_kernel, kernel->index);
    uint64_t samples = 0;

    VEC_EACH(reason, stalled->reasons)
        for (size_t i = 0; i < COUNT_OF(reasons); i++)
            samples += strcmp((*reason)->name, reasons[i]) == 0 ? (*reason)->samples : 0;
    return ratio(samples, stalled->samples);
}
