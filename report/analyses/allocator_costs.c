#include "report/analyses/allocator_costs.h"

#include <stdlib.h>

enum { DEVICE_ALIGNMENT = 512, PAGE = 4096, ENOUGH_RENEWALS = 3 };

static size_t band_of(uint64_t bytes)
{
    return bytes ? smaller(63 - (size_t)__builtin_clzll(bytes), SIZE_BANDS - 1) : 0;
}

static struct band *band_for(struct replay *replay, struct pool_totals *pool, uint64_t bytes)
{
    if (!pool->bands)
        pool->bands = arena_alloc(&replay->arena, SIZE_BANDS * sizeof *pool->bands);
    return &pool->bands[band_of(bytes)];
}

/* Adds the call that made the allocation to a site; or takes it away, if `sign` is UINT64_MAX. */
static void charge_site(struct allocator_costs *costs, struct replay *replay,
                        const struct site *site, const struct allocation *allocation, uint64_t sign)
{
    struct site_costs *spent = SIDE_ENTRY(&replay->arena, costs->by_site, site->index);
    uint64_t ns = *SIDE_READ(costs->by_allocation, allocation->index);

    spent->ns += sign * ns;
    if (!allocation->is_reused) {
        spent->driver_ns += sign * ns;
        return;
    }
    if (!spent->hits_by_band)
        spent->hits_by_band = arena_alloc(&replay->arena, SIZE_BANDS * sizeof *spent->hits_by_band);
    spent->hits_by_band[band_of(allocation->extent)] += sign;
    spent->hits += sign;
}

static void on_alloc(struct allocator_costs *costs, struct replay *replay,
                     const struct allocation *allocation, const struct record_alloc *alloc)
{
    struct pool_totals *pool = &costs->pool[alloc->memory];
    uint64_t ns = startup_less_own(costs->startup, alloc->time, alloc->duration);

    *SIDE_ENTRY(&replay->arena, costs->by_allocation, allocation->index) = ns;
    if (allocation->is_counted)
        charge_site(costs, replay, allocation->site, allocation, 1);
    if (!(alloc->flags & BLOCK_POOLED))
        return;

    struct band *band = band_for(replay, pool, allocation->extent);

    if (allocation->is_reused)
        pool->idle_bytes = since(allocation->extent, pool->idle_bytes);
    else if (!band->fastest_miss || ns < band->fastest_miss)
        band->fastest_miss = ns;
    if (!allocation->is_counted)
        return;
    pool->rounding_bytes += alloc->api == API_MALLOC_PITCH ? 0 : alloc->padding;
    pool->unaligned +=
        alloc->bytes % (alloc->memory == MEMORY_MANAGED ? PAGE : DEVICE_ALIGNMENT) != 0;
    pool->misses += !allocation->is_reused;
    if (!allocation->is_reused)
        return;
    pool->first_hit = pool->hits++ ? pool->first_hit : alloc->time;
    pool->last_hit = alloc->time;
    band->hits++;
    band->fill_ns += ns;
}

static void on_keep(struct allocator_costs *costs, const struct allocation *allocation)
{
    struct pool_totals *pool = &costs->pool[allocation->site->memory];

    pool->peak_before_keep = pool->peak_idle_bytes;
    pool->idle_bytes += allocation->extent;
    pool->peak_idle_bytes = larger(pool->peak_idle_bytes, pool->idle_bytes);
}

static void on_pool(struct allocator_costs *costs, struct replay *replay,
                    const struct record_pool *event)
{
    struct pool_totals *pool = &costs->pool[event->memory];

    pool->events[event->event] += coverage_counts(&replay->coverage, event->time);
    if (event->event == POOL_RENEWED) {
        struct band *band = band_for(replay, pool, event->bytes);

        band->cold_ns[band->renewals % COST_SAMPLES] =
            larger(event->cold_duration, event->duration);
        band->renewal_ns[band->renewals++ % COST_SAMPLES] = event->duration;
    } else if (event->event != POOL_RETRIED) {
        pool->idle_bytes = since(event->bytes, pool->idle_bytes);
    }
    /* An eviction is part of the free before it, so that free never really raised the peak. */
    if (event->event == POOL_EVICTED)
        pool->peak_idle_bytes = larger(pool->peak_before_keep, pool->idle_bytes);
}

static void on_free(struct allocator_costs *costs, struct replay *replay, const struct event *event)
{
    const struct allocation *allocation = event->allocation;
    const struct record_free *record = &event->record->free;

    if (allocation->is_kept)
        on_keep(costs, allocation);
    if (event->counts && !waits_follows_free(record)) {
        struct site_costs *spent =
            SIDE_ENTRY(&replay->arena, costs->by_site, allocation->site->index);

        spent->ns += record->duration;
        spent->driver_ns += allocation->is_kept ? 0 : record->duration;
        if (allocation->is_kept && record->duration < SHORTEST_WAIT_NS) {
            struct band *band =
                band_for(replay, &costs->pool[allocation->site->memory], allocation->extent);

            band->quick_frees++;
            band->quick_free_ns += record->duration;
        }
    }
}

static void observe(void *state, struct replay *replay, const struct event *event)
{
    const struct allocation *allocation = event->allocation;

    if (event->type == RECORD_POOL) {
        on_pool(state, replay, &event->record->pool);
    } else if (event->type == RECORD_ALLOC) {
        on_alloc(state, replay, allocation, &event->record->alloc);
    } else if (allocation && event->type == RECORD_FREE) {
        on_free(state, replay, event);
    } else if (allocation && allocation->is_counted) {
        charge_site(state, replay, event->former_site, allocation, UINT64_MAX);
        charge_site(state, replay, allocation->site, allocation, 1);
    }
}

static void finish(void *state, struct replay *replay)
{
    struct allocator_costs *costs = state;

    for (size_t i = 0; i < replay->allocations.sites.count; i++) {
        struct site_costs *spent = SIDE_ENTRY(&replay->arena, costs->by_site, i);
        uint64_t ns = *SIDE_READ(costs->waits->driver_ns_by_site, i);

        spent->ns += ns;
        spent->driver_ns += ns;
    }
}

static void carry_bands(struct carry *carry, struct pool_totals *pool, struct replay *replay)
{
    CARRY_LIST(carry, pool.bands, index, pool->bands ? SIZE_BANDS : 0, SIZE_BANDS, NULL) {
        struct band *band = band_for(replay, pool, UINT64_C(1) << index);

        CARRY(carry, band, .hits = &band->hits, .fastest_miss = &band->fastest_miss,
              .renewals = &band->renewals, .quick_frees = &band->quick_frees,
              .quick_free_ns = &band->quick_free_ns, .fill_ns = &band->fill_ns);
        CARRY_LIST(carry, band.latest_renewals, i, smaller(band->renewals, COST_SAMPLES),
                   COST_SAMPLES, NULL)
            CARRY(carry, renewal, .ns = &band->renewal_ns[i], .cold_ns = &band->cold_ns[i]);
    }
}

static void carry_state(struct carry *carry, void *state, struct replay *replay)
{
    struct allocator_costs *costs = state;

    CARRY_ARRAY(carry, allocator_costs.by_kind, costs->pool, kind) {
        struct pool_totals *pool = &costs->pool[kind];

        CARRY(carry, pool, .hits = &pool->hits, .misses = &pool->misses,
              .rounding_bytes = &pool->rounding_bytes, .unaligned = &pool->unaligned,
              .first_hit = &pool->first_hit, .last_hit = &pool->last_hit);
        CARRY_ARRAY(carry, pool.events, pool->events, event)
            CARRY(carry, sum, .value = &pool->events[event]);
        carry_bands(carry, pool, replay);
    }
    CARRY_TABLE(carry, allocator_costs.by_site, costs->by_site, spent) {
        CARRY(carry, site_costs, .ns = &spent->ns, .driver_ns = &spent->driver_ns,
              .hits = &spent->hits);
        CARRY_LIST(carry, site_costs.hits_by_band, band, spent->hits_by_band ? SIZE_BANDS : 0,
                   SIZE_BANDS, NULL) {
            if (!spent->hits_by_band)
                spent->hits_by_band = arena_alloc(carry->arena, SIZE_BANDS * sizeof(uint64_t));
            CARRY(carry, sum, .value = &spent->hits_by_band[band]);
        }
    }
    CARRY_SUMS(carry, allocator_costs.by_allocation, costs->by_allocation);
}

static void carry_standing(struct carry *carry, void *state, struct replay *replay)
{
    struct allocator_costs *costs = state;

    (void)replay;
    CARRY_ARRAY(carry, standing_pools.by_kind, costs->pool, kind) {
        struct pool_totals *pool = &costs->pool[kind];

        CARRY(carry, standing_pool, .idle_bytes = &pool->idle_bytes,
              .peak_idle_bytes = &pool->peak_idle_bytes,
              .peak_before_keep = &pool->peak_before_keep);
    }
}

const struct analysis allocator_costs_analysis = {ON(RECORD_ALLOC) | ON(RECORD_FREE) |
                                                      ON(RECORD_NAME) | ON(RECORD_POOL),
                                                  observe,
                                                  .finish = finish,
                                                  .name = "allocator costs",
                                                  .carry = carry_state,
                                                  .carry_standing = carry_standing};

static uint64_t median_of(const uint64_t samples[COST_SAMPLES], uint64_t renewals)
{
    uint64_t sorted[COST_SAMPLES], count = smaller(renewals, COST_SAMPLES);

    memcpy(sorted, samples, sizeof sorted);
    qsort(sorted, count, sizeof *sorted, ascending);
    return sorted[(count - 1) / 2];
}

/*
 * One allocate-and-free by the driver costs at least what it does straight after another. One or
 * two renewals may have met a busy GPU, so the fastest miss has a say too; it leaves the free out.
 */
static uint64_t least_cost(const struct band *band)
{
    uint64_t warm = band->renewals ? median_of(band->renewal_ns, band->renewals) : UINT64_MAX;

    return band->renewals >= ENOUGH_RENEWALS
               ? warm
               : smaller(warm, band->fastest_miss * (band->renewals ? 2 : 1));
}

/* It costs at most what it does when the driver's allocator has long been out of use. */
static uint64_t most_cost(const struct band *band)
{
    return band->renewals ? median_of(band->cold_ns, band->renewals) : 2 * band->fastest_miss;
}

/* It cools between calls: half way after about a millisecond. */
static uint64_t pair_cost(const struct pool_totals *pool, const struct band *band)
{
    uint64_t pause = since(pool->first_hit, pool->last_hit) / larger(pool->hits, 1),
             least = least_cost(band);

    return band->renewals ? least + scaled(since(least, most_cost(band)), pause, pause + NS_PER_MS)
                          : least;
}

/* A kept free still asks the driver to wait, and the block must be filled. */
static void add_savings(struct pool_summary *sum, const struct pool_totals *pool)
{
    for (size_t i = 0; pool->bands && i < SIZE_BANDS; i++) {
        const struct band *band = &pool->bands[i];
        uint64_t spared = since(band->renewals, band->hits);
        uint64_t paid = band->quick_free_ns / larger(band->quick_frees, 1) +
                        band->fill_ns / larger(band->hits, 1);
        uint64_t ns = spared * since(paid, pair_cost(pool, band));

        sum->saved_ns += ns;
        sum->least_saved_ns += spared * since(paid, least_cost(band));
        sum->most_saved_ns += spared * since(paid, larger(most_cost(band), least_cost(band)));
        sum->doubtful_ns += band->renewals < ENOUGH_RENEWALS ? ns : 0;
    }
}

uint64_t allocator_saved_ns(const struct allocator_costs *costs, enum memory_kind kind)
{
    struct pool_summary sum = {0};

    add_savings(&sum, &costs->pool[kind]);
    return sum.saved_ns;
}

struct pool_summary allocator_pool_summary(const struct allocator_costs *costs)
{
    struct pool_summary sum = {0};

    for (int kind = 0; kind < MEMORY_KINDS; kind++) {
        sum.hits += costs->pool[kind].hits;
        sum.misses += costs->pool[kind].misses;
        sum.idle_bytes += costs->pool[kind].idle_bytes;
        add_savings(&sum, &costs->pool[kind]);
    }
    return sum;
}

uint64_t allocator_native_ns(const struct allocator_costs *costs, const struct site *site)
{
    const struct band *bands = costs->pool[site->memory].bands;
    const struct site_costs *spent = SIDE_READ(costs->by_site, site->index);
    uint64_t cost = spent->driver_ns;

    for (size_t i = 0; bands && spent->hits_by_band && i < SIZE_BANDS; i++)
        cost += spent->hits_by_band[i] * pair_cost(&costs->pool[site->memory], &bands[i]);
    return cost;
}
