/*
 * How much sooner a run would end if some of its GPU work were quicker. That is nothing where the
 * GPU then only waits longer for the host, and all of the difference where the host waits for it.
 */
#pragma once

#include "report/analyses/model.h"

struct gpu_pace {
    SIDE_TABLE(uint64_t) by_device; /* the gain in its latest stretch */
    uint64_t gain_ns, kept_ns;      /* of the stretches that are over */
};

void gpu_pace_follow(struct gpu_pace *pace, const struct model *model, const struct gpu_work *work,
                     uint64_t gain_ns);

/* For every kernel and copy that counts. It would take `gain_ns` less. Most paces never gain. */
static inline void gpu_pace_add(struct gpu_pace *pace, const struct model *model,
                                const struct gpu_work *work, uint64_t gain_ns)
{
    if (gain_ns || pace->by_device.count)
        gpu_pace_follow(pace, model, work, gain_ns);
}

/* The share of all those gains by which the run would be shorter. */
double gpu_pace_share(const struct gpu_pace *pace, const struct model *model);

void gpu_pace_carry(struct carry *carry, struct gpu_pace *pace);
