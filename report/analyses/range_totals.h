/* What happened inside NVTX ranges, by scope. */
#pragma once

#include "report/analyses/copies.h"
#include "report/analyses/waits.h"

/* For an export, which has to keep each open range. */
enum { MAX_OPEN_RANGES = 4096 };

struct scope_totals {
    uint64_t count, host_ns, peak_bytes;
    /* Once the analysis has finished, these include the scopes inside. */
    uint64_t launches, kernel_ns, wait_ns;
    struct transfer copies;
    /* Its open ranges are only counted, so there may be any number. */
    uint64_t open, place_among_open;
    uint64_t covered_ns; /* of the run, when `host_ns` was last brought up to date */
    bool has_ended, has_domain;
};

struct range_totals {
    const struct waits *waits;
    SIDE_TABLE(struct scope_totals) by_scope;
    VEC(struct scope_totals *) open;
    uint64_t lowest_peak; /* no open scope has a lower one */
    /* The names of domains' ranges that never ended. They are left out of every path. */
    VEC(const char *) abandoned;
};

extern const struct analysis range_totals_analysis;
