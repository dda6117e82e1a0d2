/* The calls of MPI and NCCL, by operation, line and communicator. */
#pragma once

#include "report/analyses/calls.h"

enum { EXCHANGE_SAMPLES = 32 };

/* One call's time. The same call has the same key on every rank. */
struct exchange_sample {
    uint64_t key, ns;
};

struct exchange_row {
    const char *operation;
    const struct stack *stack; /* the first at this line */
    const struct kernel *kernel;
    uint64_t flags, communicator, members;
    uint64_t count, bytes;
    uint64_t timed, ns; /* MPI's calls, or NCCL's kernels */
    uint64_t seen;      /* as `timed`, but also outside the cut */

    /* Those with the smallest keys, so that all ranks choose the same. */
    VEC(struct exchange_sample) samples;

    /* Only the job can tell how much of `ns` went on waiting for other ranks. */
    bool is_split;
    uint64_t wait_ns;
};

struct exchanges {
    const struct calls *calls;
    VEC(struct exchange_row *) rows;
    struct map by_key;
    SIDE_TABLE(struct known_row { struct exchange_row *row; }) by_definition;
};

/* Whether its time is that of waiting for data, and not just of asking for a transfer. */
static inline bool exchange_row_waits(const struct exchange_row *row)
{
    return row->timed && !(row->flags & EXCHANGE_ONLY_STARTS);
}

static inline bool exchange_row_is_of(const struct exchange_row *row,
                                      const struct call_totals *call)
{
    return row->stack->line == call->stack->line && strcmp(row->operation, call->name) == 0;
}

extern const struct analysis exchanges_analysis;
