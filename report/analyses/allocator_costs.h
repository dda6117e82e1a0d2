/* Time in the allocator, the pool's statistics, and what the calls that it served would cost. */
#pragma once

#include "report/analyses/startup.h"
#include "report/analyses/waits.h"

enum { SIZE_BANDS = 48, COST_SAMPLES = 9 /* the latest renewals */ };

struct pool_totals {
    uint64_t hits, misses, events[POOL_EVENTS];
    uint64_t idle_bytes, peak_idle_bytes, rounding_bytes, unaligned;
    uint64_t peak_before_keep, first_hit, last_hit;
    struct band {
        uint64_t hits, fastest_miss, renewals, renewal_ns[COST_SAMPLES], cold_ns[COST_SAMPLES];
        uint64_t quick_frees, quick_free_ns; /* that the pool kept, with no work to wait for */
        uint64_t fill_ns;                    /* that the hits' contents cost the program */
    } * bands;
};

/* Over every kind of memory. */
struct pool_summary {
    uint64_t hits, misses, idle_bytes, saved_ns, least_saved_ns, most_saved_ns;
    uint64_t doubtful_ns; /* of `saved_ns`, what rests on few timings */
};

struct site_costs {
    uint64_t ns;
    uint64_t driver_ns; /* of that, in calls that the pool did not serve */
    uint64_t hits, *hits_by_band;
};

struct allocator_costs {
    const struct startup *startup;
    const struct waits *waits;
    struct pool_totals pool[MEMORY_KINDS];
    SIDE_TABLE(struct site_costs) by_site;
    SIDE_TABLE(uint64_t) by_allocation; /* what its call took */
};

uint64_t allocator_saved_ns(const struct allocator_costs *costs, enum memory_kind kind);
struct pool_summary allocator_pool_summary(const struct allocator_costs *costs);

/* What the site's allocations and frees would cost with no pool. */
uint64_t allocator_native_ns(const struct allocator_costs *costs, const struct site *site);

extern const struct analysis allocator_costs_analysis;
