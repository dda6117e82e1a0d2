#include "report/rules/gpu_pace.h"

void gpu_pace_follow(struct gpu_pace *pace, const struct model *model, const struct gpu_work *work,
                     uint64_t gain_ns)
{
    const struct busy_stretches *stretches = &model->waits.stretches;
    uint64_t *open_ns = SIDE_ENTRY(&model->replay->arena, pace->by_device, work->device);

    if (stretches->is_new) {
        pace->gain_ns += *open_ns;
        pace->kept_ns += smaller(*open_ns, stretches->awaited_ns);
        *open_ns = 0;
    }
    *open_ns += gain_ns;
}

double gpu_pace_share(const struct gpu_pace *pace, const struct model *model)
{
    uint64_t gain_ns = pace->gain_ns, kept_ns = pace->kept_ns;

    for (size_t device = 0; device < pace->by_device.count; device++) {
        uint64_t open_ns = *SIDE_READ(pace->by_device, device);

        gain_ns += open_ns;
        kept_ns +=
            smaller(open_ns, busy_stretches_last_awaited_ns(&model->waits.stretches, device));
    }
    return ratio(kept_ns, gain_ns);
}

void gpu_pace_carry(struct carry *carry, struct gpu_pace *pace)
{
    CARRY(carry, gpu_pace, .gain_ns = &pace->gain_ns, .kept_ns = &pace->kept_ns);
    CARRY_TABLE(carry, gpu_pace.by_device, pace->by_device, open_ns)
        CARRY(carry, busy_stretch, .gain_ns = open_ns);
}
