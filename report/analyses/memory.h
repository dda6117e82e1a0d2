/* What was allocated, by kind, site, stack and GPU: totals, peaks, leaks and failures. */
#pragma once

#include "report/analyses/analysis.h"
#include "report/analyses/chart.h"

enum { MAX_HOLDERS = 3 };

struct site_memory {
    const struct site *site;
    enum api api;
    const struct stack *stack; /* the one that allocated most */
    uint64_t allocations, frees, failures, bytes, largest, lifetime_ns;
    uint64_t live_bytes, live_blocks, peak_bytes, peak_blocks;
    uint64_t leaked_bytes, leaked_blocks;
    uint64_t at_peak, peak_epoch; /* its share of the process's peak, brought up to date lazily */
};

struct stack_memory {
    uint64_t allocations, bytes;
};

struct memory_totals {
    uint64_t allocations, frees, failures, bytes;
    uint64_t peak_bytes, peak_time, peak_epoch;
    uint64_t leaked_bytes, ended_bytes;
};

struct ledger {
    uint64_t time, used, total, program, libraries, stream_pools, idle;
};

struct device_memory {
    uint64_t program, libraries, stream_ordered, live_bytes, peak_bytes;
    struct ledger ledger;
};

struct shortage {
    const struct site *site;
    const struct stack *stack;
    struct record_alloc_failed first;
    uint64_t count, held;
    struct {
        const struct site *site;
        uint64_t bytes;
    } holders[MAX_HOLDERS];
};

struct memory {
    struct memory_totals totals[MEMORY_KINDS];
    SIDE_TABLE(struct site_memory) sites; /* with no gaps */
    SIDE_TABLE(struct stack_memory) by_stack;
    struct device_memory *devices[TRACE_MAX_DEVICES];
    VEC(struct shortage) shortages;
    struct chart chart;             /* of live device and managed bytes */
    uint64_t first_time, last_time; /* of allocations */
};

static inline const struct site_memory *memory_at(const struct memory *memory,
                                                  const struct site *site)
{
    return memory->sites.at[site->index];
}

extern const struct analysis memory_analysis;
