#include "report/analyses/unified.h"

#include "common/util/overlap.h"

#include <search.h>
#include <stdlib.h>

enum { PAGE = 4096, SMALLEST_STRIDE = 1 << 16, MAX_PROBES = 256 };

/* A migration this soon after a CPU fault is taken to be serving it. */
#define FAULT_SERVICE_NS (2 * NS_PER_MS)

/*
 * A block's crossings are counted on a sample of its pages: in each stride, the first to move.
 * Counting whole blocks would mistake a stream of different chunks for one array that bounces.
 */
struct region {
    struct allocation allocation; /* a copy, since the region outlives it */
    struct site_paging *paging;
    uint64_t freed_until; /* 0 while it is live */
    uint64_t stride;
    uint64_t stale_bytes; /* of a reused block: what the last owner may have left on the GPU */
    uint64_t cpu_waiting_since;
    struct probe {
        uint64_t address;
        uint32_t crossings;
        uint32_t last_kind;
    } * probes;
};

static uint64_t whole_pages(uint64_t bytes)
{
    return (bytes + PAGE - 1) / PAGE * PAGE;
}

static int compare_regions(const void *left, const void *right)
{
    const struct allocation *a = left, *b = right;

    return overlap_order(a->address, a->extent, b->address, b->extent);
}

static struct region *find_overlap(const struct unified *unified, uint64_t start, uint64_t end)
{
    struct allocation wanted;

    wanted.address = start;
    wanted.extent = end - start;

    struct region **found = tfind(&wanted, &unified->regions, compare_regions);

    return found ? *found : NULL;
}

static void free_region(void *region)
{
    free(((struct region *)region)->probes);
    free(region);
}

static void set_allocation(struct unified *unified, struct replay *replay, struct region *region,
                           const struct allocation *allocation)
{
    region->allocation = *allocation;
    region->paging = SIDE_ENTRY(&replay->arena, unified->by_site, allocation->site->index);
}

static uint64_t stride_of(const struct allocation *allocation)
{
    return larger(SMALLEST_STRIDE, allocation->extent / MAX_PROBES + 1);
}

static void on_alloc(struct unified *unified, struct replay *replay,
                     const struct allocation *allocation)
{
    uint64_t end = allocation->address + allocation->extent;

    for (struct region *old; (old = find_overlap(unified, allocation->address, end));) {
        tdelete(old, &unified->regions, compare_regions);
        free_region(old);
    }

    struct region *region = checked_realloc(NULL, 1, sizeof *region);

    *region = (struct region){.stride = stride_of(allocation),
                              .stale_bytes = allocation->is_reused ? allocation->extent : 0};
    set_allocation(unified, replay, region, allocation);
    if (!tsearch(region, &unified->regions, compare_regions))
        free_region(region);
}

/* The allocation has been named, or has ended. */
static void on_change(struct unified *unified, struct replay *replay, const struct event *event)
{
    const struct allocation *allocation = event->allocation;
    struct region *region = find_overlap(unified, allocation->address, allocation->address + 1);

    if (!region || region->freed_until || region->allocation.index != allocation->index)
        return;
    set_allocation(unified, replay, region, allocation);
    if (event->type != RECORD_NAME)
        region->freed_until = (event->record->time +
                               (event->type == RECORD_FREE ? event->record->free.duration : 0)) |
                              1;
}

/* The Misra-Gries count: whatever has a large share is sure to be among the few that are kept. */
static void causes_add(struct causes *causes, const char *name)
{
    size_t empty = TOP_CAUSES;

    for (size_t i = 0; name && i < TOP_CAUSES; i++) {
        if (causes->top[i].name && strcmp(causes->top[i].name, name) == 0) {
            causes->top[i].count++;
            return;
        }
        if (!causes->top[i].count)
            empty = i;
    }
    for (size_t i = 0; name && empty == TOP_CAUSES && i < TOP_CAUSES; i++)
        causes->top[i].count--;
    if (empty < TOP_CAUSES) {
        causes->top[empty].name = name;
        causes->top[empty].count = 1;
    }
}

const char *causes_top(const struct causes *causes)
{
    size_t best = 0;

    for (size_t i = 1; i < TOP_CAUSES; i++)
        if (causes->top[i].count > causes->top[best].count)
            best = i;
    return causes->top[best].name;
}

const char *unified_fault_label(struct replay *replay, const struct record_uvm *event)
{
    if (event->function)
        return catalog_string(&replay->catalog, event->function);
    return event->stack ? replay_stack(replay, event->stack)->line->label : NULL;
}

static void add_event(struct uvm_totals *totals, const struct record_uvm *event, uint64_t bytes)
{
    if (event->kind == UVM_CPU_FAULT)
        totals->cpu_faults++;
    else if (event->kind == UVM_GPU_FAULT)
        totals->gpu_fault_groups += event->value;
    else
        totals->bytes[event->kind] += bytes;
}

static size_t probe_count(const struct region *region)
{
    return region->allocation.extent / region->stride + 1;
}

static void make_probes(struct region *region)
{
    size_t size = probe_count(region) * sizeof *region->probes;

    if (!region->probes)
        region->probes = memset(checked_realloc(NULL, 1, size), 0, size);
}

static void count_crossings(struct region *region, const struct record_uvm *event, uint64_t start,
                            uint64_t end)
{
    struct site_paging *paging = region->paging;
    uint32_t most = 0;

    make_probes(region);
    for (uint64_t i = (start - region->allocation.address) / region->stride;
         region->allocation.address + i * region->stride < end; i++) {
        struct probe *probe = &region->probes[i];

        if (!probe->crossings)
            probe->address = larger(start, region->allocation.address + i * region->stride);
        if (probe->address < start || probe->address >= end)
            continue;
        probe->crossings +=
            !probe->crossings || probe->last_kind != event->kind || event->kind == UVM_DTOD;
        probe->last_kind = (uint32_t)event->kind;
        most = most > probe->crossings ? most : probe->crossings;
    }
    paging->round_trips = larger(paging->round_trips, most / 2);
    paging->bounced_bytes += most > 2 ? end - start : 0;
}

static void note_migration(struct unified *unified, struct replay *replay, struct region *region,
                           const struct record_uvm *event, uint64_t start, uint64_t end)
{
    struct site_paging *paging = region->paging;
    uint64_t *waiting = &region->cpu_waiting_since, done = event->time + event->duration;

    paging->largest = larger(paging->largest, region->allocation.bytes);
    *SIDE_ENTRY(&replay->arena, unified->migrated_by_stack, region->allocation.stack->id) +=
        end - start;
    if (event->cause == CAUSE_USER)
        return;
    count_crossings(region, event, start, end);
    if (event->kind == UVM_HTOD)
        transfer_add(
            &paging->demanded,
            (struct transfer){1, end - start, scaled(event->duration, end - start, event->value)});
    if (event->kind == UVM_DTOH && *waiting && since(*waiting, event->time) < FAULT_SERVICE_NS) {
        paging->cpu_stall_ns += since(*waiting, done);
        *waiting = larger(*waiting, done);
    }
}

static void note_fault(struct unified *unified, struct replay *replay, struct region *region,
                       const struct record_uvm *event)
{
    struct site_paging *paging = region->paging;
    uint64_t *until = &unified->gpu_stalled_until, done = event->time + event->duration;

    paging->largest = larger(paging->largest, region->allocation.bytes);
    if (event->kind == UVM_CPU_FAULT) {
        region->cpu_waiting_since = event->time;
        causes_add(&paging->host_code, unified_fault_label(replay, event));
        unified->last_host_fault = event->time;
        return;
    }
    paging->gpu_stall_ns += since(larger(*until, event->time), done);
    *until = larger(*until, done);

    const struct device_kernels *device =
        SIDE_READ(unified->kernels->by_device, event->source % TRACE_MAX_DEVICES);

    if (device->running && device->running_until >= event->time)
        causes_add(&paging->kernels, device->running->short_name);
}

/* Returns how many of the bytes from `start` to `end` it has accounted for. */
static uint64_t charge_region(struct unified *unified, struct replay *replay, struct region *region,
                              const struct record_uvm *event, uint64_t start, uint64_t end)
{
    uint64_t own_end =
        smaller(end, region->allocation.address + whole_pages(region->allocation.bytes));
    bool is_gone = region->freed_until && event->time > region->freed_until;

    if (is_gone && !region->allocation.is_kept)
        return 0;
    if (is_gone || start >= own_end ||
        (event->kind == UVM_DTOH && region->stale_bytes && event->cause != CAUSE_USER)) {
        region->stale_bytes = since(event->kind == UVM_DTOH ? end - start : 0, region->stale_bytes);
        add_event(&unified->by_pool, event, end - start);
        return end - start;
    }
    add_event(&region->paging->totals, event, own_end - start);
    add_event(&unified->totals, event, own_end - start);
    if (event->kind > UVM_DTOD) {
        note_fault(unified, replay, region, event);
    } else {
        unified->by_pool.bytes[event->kind] += end - own_end;
        note_migration(unified, replay, region, event, start, own_end);
    }
    return end - start;
}

static struct region *first_overlap(const struct unified *unified, uint64_t start, uint64_t end)
{
    struct region *first = find_overlap(unified, start, end), *earlier;

    while (first && first->allocation.address > start &&
           (earlier = find_overlap(unified, start, first->allocation.address)))
        first = earlier;
    return first;
}

/* A kernel launched inside the window may fault after it has closed. */
bool unified_counts(const struct replay *replay, uint64_t time)
{
    return (replay->coverage.is_open && coverage_counts(&replay->coverage, time)) ||
           replay->timelines.any.busy_until > time;
}

static const struct allocation *on_traffic(struct unified *unified, struct replay *replay,
                                           const struct record_uvm *event)
{
    uint64_t size = event->kind > UVM_DTOD ? 1 : event->value, end = event->address + size;
    bool counts = unified_counts(replay, event->time);
    const struct allocation *first = NULL;
    uint64_t owned = 0;

    for (uint64_t at = event->address; at < end;) {
        struct region *region = first_overlap(unified, at, end);

        if (!region)
            break;

        uint64_t start = larger(at, region->allocation.address);

        at = smaller(end, region->allocation.address + region->allocation.extent);
        if (counts)
            owned += charge_region(unified, replay, region, event, start, at);
        if (!first && (!region->freed_until || event->time <= region->freed_until))
            first = &region->allocation;
    }
    if (counts && owned < size) {
        add_event(&unified->unowned, event, size - owned);
        add_event(&unified->totals, event, size - owned);
    }
    return first;
}

static void observe(void *state, struct replay *replay, const struct event *event)
{
    const struct allocation *allocation = event->allocation;
    struct unified *unified = state;

    if (event->type == RECORD_UVM)
        unified->touched = on_traffic(unified, replay, &event->record->uvm);
    else if (!allocation || allocation->site->memory != MEMORY_MANAGED || !allocation->extent ||
             allocation->address >= TRACE_MAX_AMOUNT)
        return;
    else if (event->type == RECORD_ALLOC)
        on_alloc(unified, replay, allocation);
    else
        on_change(unified, replay, event);
}

static void release(void *state)
{
    struct unified *unified = state;

    tdestroy(unified->regions, free_region);
    unified->regions = NULL;
}

static void carry_totals(struct carry *carry, struct uvm_totals *totals)
{
    CARRY(carry, paging, .htod_bytes = &totals->bytes[UVM_HTOD],
          .dtoh_bytes = &totals->bytes[UVM_DTOH], .dtod_bytes = &totals->bytes[UVM_DTOD],
          .cpu_faults = &totals->cpu_faults, .gpu_fault_groups = &totals->gpu_fault_groups);
}

static void carry_causes(struct carry *carry, size_t field, struct causes *causes)
{
    CARRY_LIST_AT(carry, field, i, TOP_CAUSES, TOP_CAUSES, NULL)
        CARRY(carry, cause, .name = &causes->top[i].name, .count = &causes->top[i].count);
}

static void carry_region(struct carry *carry, struct region *region)
{
    CARRY_PART(carry, region.allocation, allocations_carry_one(carry, &region->allocation));
    CARRY(carry, region, .freed_until = &region->freed_until, .stale_bytes = &region->stale_bytes,
          .cpu_waiting_since = &region->cpu_waiting_since);
    region->stride = stride_of(&region->allocation);
    CARRY_LIST(carry, region.probes, index, region->probes ? probe_count(region) : 0,
               probe_count(region), NULL) {
        make_probes(region);

        struct probe *probe = &region->probes[index];

        CARRY(carry, probe, .address = &probe->address);
        CARRY_BELOW(carry, probe.crossings, probe->crossings, UINT64_C(1) << 32);
        CARRY_BELOW(carry, probe.last_kind, probe->last_kind, UVM_KINDS);
    }
}

static void carry_regions(struct carry *carry, struct unified *unified, struct replay *replay)
{
    VEC(struct region *) regions = {0};

    for (struct region *next = first_overlap(unified, 0, UINT64_MAX); next;
         next =
             first_overlap(unified, next->allocation.address + next->allocation.extent, UINT64_MAX))
        VEC_PUSH(&carry->scratch, regions, next);
    CARRY_LIST(carry, unified_memory.regions, index, regions.count, CARRY_MAX_INDEX, NULL) {
        if (index < regions.count) {
            carry_region(carry, regions.at[index]);
            continue;
        }

        struct region *region = memset(checked_realloc(NULL, 1, sizeof *region), 0, sizeof *region);

        carry_region(carry, region);

        void **placed = carry->fault ? NULL : tsearch(region, &unified->regions, compare_regions);

        if (carry_check(carry, placed && *placed == region))
            set_allocation(unified, replay, region, &region->allocation);
        else
            free_region(region);
    }
}

static void carry_state(struct carry *carry, void *state, struct replay *replay)
{
    struct unified *unified = state;

    CARRY_PART(carry, unified_memory.totals, carry_totals(carry, &unified->totals));
    CARRY_PART(carry, unified_memory.unowned, carry_totals(carry, &unified->unowned));
    CARRY_PART(carry, unified_memory.by_pool, carry_totals(carry, &unified->by_pool));
    CARRY(carry, unified_memory, .gpu_stalled_until = &unified->gpu_stalled_until,
          .last_host_fault = &unified->last_host_fault);
    CARRY_TABLE(carry, unified_memory.by_site, unified->by_site, paging) {
        CARRY_PART(carry, site_paging.totals, carry_totals(carry, &paging->totals));
        CARRY(carry, site_paging, .round_trips = &paging->round_trips, .largest = &paging->largest,
              .bounced_bytes = &paging->bounced_bytes, .gpu_stall_ns = &paging->gpu_stall_ns,
              .cpu_stall_ns = &paging->cpu_stall_ns);
        CARRY_TRANSFER(carry, site_paging.demanded, paging->demanded);
        carry_causes(carry, SAVED(site_paging.kernels), &paging->kernels);
        carry_causes(carry, SAVED(site_paging.host_code), &paging->host_code);
    }
    CARRY_SUMS(carry, unified_memory.migrated_by_stack, unified->migrated_by_stack);
    carry_regions(carry, unified, replay);
}

const struct analysis unified_analysis = {
    ON(RECORD_UVM) | ON(RECORD_ALLOC) | ON(RECORD_FREE) | ON(EVENT_UNFREED) | ON(RECORD_NAME),
    observe, .release = release, .name = "unified memory", .carry = carry_state};
