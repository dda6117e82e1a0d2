/*
 * An analysis owns its state, is fed events and is asked to finish. It may read the replay and the
 * analyses that stand before it in model.c, and writes into no other. It holds no threshold for
 * what is worth reporting: those belong to the rules.
 */
#pragma once

#include "report/replay/replay.h"

struct analysis {
    uint64_t types; /* ON(...) for each type of event that `observe` is given */
    void (*observe)(void *state, struct replay *replay, const struct event *event);
    /* The rest may be NULL. `advance` is as for a listener. */
    void (*advance)(void *state, struct replay *replay, uint64_t time);
    void (*finish)(void *state, struct replay *replay);
    /* Frees what only `observe` needs and no arena holds. It may be called twice. */
    void (*release)(void *state);
};

struct transfer {
    uint64_t count, bytes, ns;
};

static inline void transfer_add(struct transfer *sum, struct transfer part)
{
    sum->count += part.count;
    sum->bytes += part.bytes;
    sum->ns += part.ns;
}
