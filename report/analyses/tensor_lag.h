/*
 * Tensors come and go as the host launches, which may be long before the kernels run. This holds
 * their records back, so that each kernel can be given those from just before its own launch.
 */
#pragma once

#include "report/analyses/analysis.h"

struct tensor_change {
    uint64_t time, address, bytes; /* 0 bytes is a free */
};

struct tensor_lag {
    VEC(struct tensor_change) changes;
    size_t taken;
};

/* The oldest are forgotten when there are more than a full queue of launches would make. */
void tensor_lag_put(struct tensor_lag *lag, struct arena *arena,
                    const struct record_tensor *tensor);

/* The oldest one, unless it is later than `time`; or NULL. It lasts until the next is put. */
const struct tensor_change *tensor_lag_take(struct tensor_lag *lag, uint64_t time);

void tensor_lag_carry(struct carry *carry, struct tensor_lag *lag);
