/*
 * An analysis owns its state, is fed events and is asked to finish. It may read the replay and the
 * analyses that stand before it in analyses.def, and writes into no other. It holds no threshold
 * for what is worth reporting: those belong to the rules.
 */
#pragma once

#include "report/replay/replay.h"

struct analysis {
    event_set types; /* ON(...) for each type of event that `observe` is given */
    void (*observe)(void *state, struct replay *replay, const struct event *event);
    /* The rest may be NULL. `advance` is as for a listener. */
    void (*advance)(void *state, struct replay *replay, uint64_t time);
    void (*finish)(void *state, struct replay *replay);
    /* Frees what only `observe` needs and no arena holds. It may be called twice. */
    void (*release)(void *state);

    /*
     * How it survives --keep: `carry` describes all that `observe` and `advance` have built, caches
     * aside. Without one, the report says that the analysis covers only the latest events, no gate
     * passes, and `observe` may see the end of an allocation whose start it never saw.
     * `carry_standing` is for what holds outside a cut too. Each has a section in state.def,
     * which is found by the name.
     */
    const char *name;
    void (*carry)(struct carry *carry, void *state, struct replay *replay);
    void (*carry_standing)(struct carry *carry, void *state, struct replay *replay);
    event_set own_types; /* if not 0, a digest that saw none of these may lack its section */
    unsigned measured;   /* if not 0, so may that of a run which did not measure this */
};

/*
 * Calls `function(..., type)`. The frequent types are constants there, so that in a function which
 * is inlined the compiler works out who observes them.
 */
// clang-format off
#define CALL_WITH_TYPE(type, function, ...) \
    switch (type) { \
    case RECORD_KERNEL: function(__VA_ARGS__, RECORD_KERNEL); break; \
    case RECORD_COPY: function(__VA_ARGS__, RECORD_COPY); break; \
    case RECORD_CALL: function(__VA_ARGS__, RECORD_CALL); break; \
    case RECORD_ALLOC: function(__VA_ARGS__, RECORD_ALLOC); break; \
    case RECORD_FREE: function(__VA_ARGS__, RECORD_FREE); break; \
    case RECORD_RANGE: function(__VA_ARGS__, RECORD_RANGE); break; \
    case RECORD_TENSOR: function(__VA_ARGS__, RECORD_TENSOR); break; \
    case RECORD_UVM: function(__VA_ARGS__, RECORD_UVM); break; \
    default: function(__VA_ARGS__, type); \
    }
// clang-format on

struct transfer {
    uint64_t count, bytes, ns;
};

static inline void transfer_add(struct transfer *sum, struct transfer part)
{
    sum->count += part.count;
    sum->bytes += part.bytes;
    sum->ns += part.ns;
}

#define CARRY_TRANSFER(carry, field, transfer)                                                     \
    CARRY_PART(carry, field, transfer_carry(carry, &(transfer)))

static inline void transfer_carry(struct carry *carry, struct transfer *transfer)
{
    CARRY(carry, transfer, .count = &transfer->count, .bytes = &transfer->bytes,
          .ns = &transfer->ns);
}
