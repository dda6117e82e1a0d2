#include "report/analyses/gpu_times.h"

#include <stdlib.h>

enum { OTHER_WORK_PERCENT = 25 };

static uint64_t in_steps(const struct model *model, const struct judged_kernel *each)
{
    return (uint64_t)((double)each->ns * steps_kernel_share(&model->steps, each->kernel->index));
}

/* The step's busy time is measured. Kernels divide it by their time and their launches in steps. */
static struct gpu_times times_of_a_step(struct arena *arena, const struct model *model)
{
    const struct steps *steps = &model->steps;
    uint64_t busy = smaller(steps->whole.busy_ns, steps->whole.ns), all = 0;
    uint64_t copying = smaller(model->bounds.copying_ns, since(steps->kernel_ns, busy));
    struct gpu_times times = {0};

    VEC_EACH(time, model->bounds.times)
        VEC_EACH(each, time->kernels)
            all += in_steps(model, each);
    VEC_EACH(time, model->bounds.times) {
        struct judged_time part = {time->judgement, time->is_copying,
                                   time->is_copying ? copying / steps->whole.laps : 0};

        VEC_EACH(each, time->kernels) {
            uint64_t ns = scaled(busy - copying, in_steps(model, each), all) / steps->whole.laps;

            if (ns)
                VEC_PUSH(arena, part.kernels, (struct judged_kernel){each->kernel, ns});
            part.ns += ns;
        }
        if (part.kernels.count)
            qsort(part.kernels.at, part.kernels.count, sizeof *part.kernels.at,
                  bounds_by_kernel_time);
        times.ns += part.ns;
        if (part.ns)
            VEC_PUSH(arena, times.list, part);
    }
    if (times.list.count)
        qsort(times.list.at, times.list.count, sizeof *times.list.at, bounds_by_time);
    return times;
}

struct gpu_times gpu_times_of_run(struct arena *arena, const struct model *model)
{
    struct gpu_times times = {0};

    VEC_EACH(time, model->bounds.times) {
        struct judged_time part = *time;

        /* Under --range, earlier work that still runs is the GPU's time too. */
        part.ns = scaled(time->ns, model->account.by_activity[DOING_GPU_WORK],
                         model->replay->timelines.any.busy_ns);
        times.ns += part.ns;
        VEC_PUSH(arena, times.list, part);
    }
    return times;
}

struct gpu_times gpu_times_of(struct arena *arena, const struct model *model)
{
    return model->step_account.ns ? times_of_a_step(arena, model) : gpu_times_of_run(arena, model);
}

struct judged_kernel gpu_times_other_work(const struct model *model)
{
    struct judged_kernel other = {0};
    uint64_t longest = 0;

    VEC_EACH(kernel, model->replay->kernels.list) {
        uint64_t ns = kernel_times_of(&model->kernels, *kernel)->ns;

        if (!model->step_account.ns || steps_kernel_share(&model->steps, (*kernel)->index) > 0)
            continue;
        other.ns += ns;
        other.kernel = ns > longest ? *kernel : other.kernel;
        longest = larger(longest, ns);
    }
    if (other.ns >
        scaled(larger(model->kernels.ns, model->step_account.outside_ns), OTHER_WORK_PERCENT, 100))
        return other;
    return (struct judged_kernel){0};
}
