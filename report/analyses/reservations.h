/* Device memory that the driver reserved for a limit that the program or a kernel has raised. */
#pragma once

#include "report/analyses/memory.h"

struct reservation {
    struct record_limit limit; /* the latest, but with the `former` value of the first */
    const struct stack *stack;
    uint64_t bytes;
    uint64_t unexplained_before; /* on its GPU, when the limit was set */
};

struct device_reservations {
    uint64_t unexplained; /* of the memory in use, at the latest sample */
    VEC(struct reservation) current;
    VEC(struct reservation) in_ledger;  /* at the moment that the GPU's ledger shows */
    VEC(struct reservation) at_failure; /* when its memory last ran out */
};

struct reservations {
    const struct memory *memory;
    SIDE_TABLE(struct device_reservations) by_device;
};

/* The launch with the most local memory, if that is why the driver reserved this; or NULL. */
const struct shape *reservation_cause(const struct reservation *reservation,
                                      const struct replay *replay);

extern const struct analysis reservations_analysis;
