/* Processes are listed by rank, and within a rank by when they started. */
#pragma once

#include "report/replay/replay.h"

struct process_order {
    int32_t rank;
    uint64_t started_unix_ns;
};

static inline struct process_order process_order_of(const struct trace_identity *identity)
{
    return (struct process_order){identity->rank, identity->started_unix_ns};
}

static inline int process_order_compare(struct process_order a, struct process_order b)
{
    return a.rank != b.rank ? (a.rank > b.rank) - (a.rank < b.rank)
                            : descending(b.started_unix_ns, a.started_unix_ns);
}
