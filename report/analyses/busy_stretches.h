/*
 * Each GPU's work as stretches without a break, and how much sooner each could have ended to any
 * purpose. That is nothing where the GPU then only waits longer for the host.
 */
#pragma once

#include "report/analyses/analysis.h"

/* How far the host is ahead of the GPU, and how far into a stretch. */
struct lead {
    uint64_t ns, after_ns;
};

/* Work that follows on without a break, since each piece was launched before the last had ended. */
struct busy_stretch {
    uint64_t start, end;
    uint64_t last_ahead_ns; /* from the launch of the latest piece to its end */

    /* When the host last drew clearly further ahead: at its own pace, and perhaps by chance. */
    struct lead lead, doubted_lead;
};

struct busy_stretches {
    SIDE_TABLE(struct busy_stretch) by_device; /* the latest */

    /* If the current event is GPU work: whether it begins a stretch, and then for how much of the
     * one before the host waited. */
    bool is_new;
    uint64_t awaited_ns;
};

/* `wait` is the host's last for that GPU, and is empty if there was none. */
void busy_stretches_add(struct busy_stretches *stretches, struct arena *arena,
                        const struct gpu_work *work, struct interval wait);

/* The same for a GPU's last stretch, for which a program always waits. */
uint64_t busy_stretches_last_awaited_ns(const struct busy_stretches *stretches, size_t device);

void busy_stretches_carry(struct carry *carry, struct busy_stretches *stretches);
