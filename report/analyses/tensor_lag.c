#include "report/analyses/tensor_lag.h"

enum { MOST_HELD = 8192 };

static void drop_taken(struct tensor_lag *lag)
{
    if (!lag->taken)
        return;
    lag->changes.count -= lag->taken;
    memmove(lag->changes.at, lag->changes.at + lag->taken,
            lag->changes.count * sizeof *lag->changes.at);
    lag->taken = 0;
}

void tensor_lag_put(struct tensor_lag *lag, struct arena *arena, const struct record_tensor *tensor)
{
    lag->taken += lag->changes.count - lag->taken >= MOST_HELD;
    if (lag->taken >= MOST_HELD)
        drop_taken(lag);
    VEC_PUSH(arena, lag->changes,
             (struct tensor_change){tensor->time, tensor->address, tensor->bytes});
}

const struct tensor_change *tensor_lag_take(struct tensor_lag *lag, uint64_t time)
{
    return lag->taken < lag->changes.count && lag->changes.at[lag->taken].time <= time
               ? &lag->changes.at[lag->taken++]
               : NULL;
}

void tensor_lag_carry(struct carry *carry, struct tensor_lag *lag)
{
    drop_taken(lag);
    CARRY_VEC(carry, open_chain.tensors, lag->changes, change)
        CARRY(carry, tensor_change, .time = &change->time, .address = &change->address,
              .bytes = &change->bytes);
}
