/* What happened inside NVTX ranges, by scope. */
#pragma once

#include "report/analyses/copies.h"
#include "report/analyses/waits.h"

enum { MAX_OPEN_RANGES = 4096 };

struct scope_totals {
    uint64_t count, host_ns, peak_bytes;
    /* Once the analysis has finished, these include the scopes inside. */
    uint64_t launches, kernel_ns, wait_ns;
    struct transfer copies;
};

struct open_range {
    struct scope_totals *totals;
    struct record_range begin;
};

struct range_totals {
    const struct waits *waits;
    SIDE_TABLE(struct scope_totals) by_scope;
    VEC(struct open_range) open;
};

extern const struct analysis range_totals_analysis;
