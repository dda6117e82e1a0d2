/* How hard each GPU's units worked while it was busy, its energy and clock, and the verdicts. */
#include "report/tables/table.h"

#include <math.h>

static double share_of(const struct device_use *device, enum gauge gauge)
{
    return fmin(1, ratio(device->peak_ns[gauge], device->busy_ns));
}

static struct cell gauge_cell(const struct device_use *device, enum gauge gauge)
{
    return real(device->busy_ns, share_of(device, gauge));
}

static double arithmetic_share(const struct device_use *device)
{
    double most = 0;

    for (enum gauge gauge = GAUGE_FP64; gauge <= GAUGE_INTEGER; gauge++)
        most = fmax(most, share_of(device, gauge));
    return most;
}

void table_gpu_use(struct table *table, const struct model *model)
{
    TABLE_COLUMNS(
        table, {"device", "GPU use while busy", AS_ID}, {"memory_share", "memory", AS_SHARE},
        {"arithmetic_share", "arithmetic", AS_SHARE}, {"tensor_share", "tensor", AS_SHARE},
        {"fp64_share", NULL, AS_SHARE}, {"fp32_share", NULL, AS_SHARE},
        {"fp16_share", NULL, AS_SHARE}, {"integer_share", NULL, AS_SHARE},
        {"multiprocessor_share", "SMs", AS_SHARE}, {"occupancy", "warps", AS_SHARE},
        {"measured_ns", "read", AS_TIME}, {"shared_ns", NULL, AS_TIME},
        {"joules", "joules", AS_REAL}, {"watts", "watts", AS_REAL}, {"energy_ns", NULL, AS_TIME},
        {"throttled_share", "throttled", AS_SHARE}, {"throttled_by"});
    table->is_measured = replay_saw_gpu(model->replay);
    table->is_incomplete =
        replay_lacks(model->replay, LOSS_GPU) || replay_lacks(model->replay, LOSS_OTHER);
    for (size_t i = 0; i < TRACE_MAX_DEVICES; i++) {
        const struct device_use *device = SIDE_READ(model->gpu_use.by_device, i);

        if (!model->replay->timelines.of_device[i])
            continue;
        TABLE_ROW(table, 0, number(i), gauge_cell(device, GAUGE_MEMORY),
                  real(device->busy_ns, arithmetic_share(device)), gauge_cell(device, GAUGE_TENSOR),
                  gauge_cell(device, GAUGE_FP64), gauge_cell(device, GAUGE_FP32),
                  gauge_cell(device, GAUGE_FP16), gauge_cell(device, GAUGE_INTEGER),
                  gauge_cell(device, GAUGE_MULTIPROCESSORS), gauge_cell(device, GAUGE_OCCUPANCY),
                  number(device->busy_ns), number(device->shared_ns),
                  real(device->energy_ns, (double)device->millijoules / 1e3),
                  real(device->energy_ns, ratio(device->millijoules, device->energy_ns) * 1e6),
                  number(device->energy_ns),
                  real(device->clocked_ns, ratio(device->throttled_ns, device->clocked_ns)),
                  text(gpu_use_throttle_name(device)))
            ->is_dull = !device->busy_ns && !device->energy_ns;
    }
}

void table_gpu_time(struct table *table, const struct model *model)
{
    const struct bounds *bounds = &model->bounds;
    uint64_t judged_ns = bounds->near_limit_ns + bounds->below_limits_ns;
    bool is_known = table->is_measured = replay_saw_gpu(model->replay);
    double share = 0;

    table->is_incomplete = replay_lacks(model->replay, LOSS_GPU);
    VEC_EACH(time, bounds->times)
        VEC_EACH(each, time->kernels)
            share += judgement_share(bounds_of(bounds, each->kernel)) * ratio(each->ns, judged_ns);
    table_put(table, "near_limit_ns", AS_TIME, maybe(is_known, bounds->near_limit_ns));
    table_put(table, "below_limits_ns", AS_TIME, maybe(is_known, bounds->below_limits_ns));
    table_put(table, "unjudged_ns", AS_TIME, maybe(is_known, bounds->unjudged_ns));
    table_put(table, "copying_ns", AS_TIME, maybe(is_known, bounds->copying_ns));
    table_put(table, "bound_share", AS_SHARE, real(judged_ns, share));
    table_put(table, "why_unjudged", AS_TEXT,
              text(bounds->unjudged_ns ? bounds_why_unjudged(bounds, model->replay) : NULL));
}
