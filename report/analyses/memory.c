#include "report/analyses/memory.h"

static struct device_memory *device_at(struct memory *memory, struct replay *replay,
                                       uint64_t ordinal)
{
    struct device_memory **device = &memory->devices[ordinal];

    if (!*device)
        *device = ARENA_NEW(&replay->arena, struct device_memory);
    return *device;
}

static struct site_memory *enter_site(struct memory *memory, struct replay *replay,
                                      const struct site *site, const struct stack *stack)
{
    struct site_memory *used = SIDE_ENTRY(&replay->arena, memory->sites, site->index);

    if (!used->site)
        *used = (struct site_memory){site, .stack = stack,
                                     .peak_epoch = memory->totals[site->memory].peak_epoch};
    return used;
}

static bool is_in_window(const struct replay *replay)
{
    const struct coverage *coverage = &replay->coverage;

    return coverage->is_open && replay->now >= coverage->cut.from && replay->now < coverage->cut.to;
}

static void note_peaks(struct memory *memory, const struct replay *replay)
{
    for (int kind = 0; kind < MEMORY_KINDS && is_in_window(replay); kind++) {
        struct memory_totals *totals = &memory->totals[kind];

        if (replay->allocations.live_bytes[kind] > totals->peak_bytes) {
            totals->peak_bytes = replay->allocations.live_bytes[kind];
            totals->peak_time = replay->now;
            totals->peak_epoch++;
        }
    }
}

/* A new peak only bumps an epoch. A site that has not changed since holds now what it held then. */
static void sync_peak(const struct memory *memory, struct site_memory *used)
{
    uint64_t epoch = memory->totals[used->site->memory].peak_epoch;

    if (used->peak_epoch != epoch) {
        used->at_peak = used->live_bytes;
        used->peak_epoch = epoch;
    }
}

/* `sign` is 1, or -1 as an unsigned number. */
static void charge_site(const struct memory *memory, struct site_memory *used, uint64_t bytes,
                        uint64_t sign)
{
    sync_peak(memory, used);
    used->live_bytes += sign * bytes;
    used->live_blocks += sign;
}

static void charge(struct memory *memory, struct replay *replay,
                   const struct allocation *allocation, uint64_t sign)
{
    const struct site *site = allocation->site;

    charge_site(memory, memory->sites.at[site->index], allocation->bytes, sign);
    if (site->memory == MEMORY_DEVICE) {
        struct device_memory *device = device_at(memory, replay, allocation->device);
        uint64_t *owner = allocation->api == API_MALLOC_ASYNC ? &device->stream_ordered
                          : site->line->location.library      ? &device->libraries
                                                              : &device->program;

        *owner += sign * allocation->extent;
        device->live_bytes += sign * allocation->bytes;
        if (is_in_window(replay))
            device->peak_bytes = larger(device->peak_bytes, device->live_bytes);
    }
    chart_set(&memory->chart, replay->now, allocations_on_gpu(&replay->allocations));
}

static void count_allocation(const struct memory *memory, struct site_memory *used,
                             const struct allocation *allocation, uint64_t sign)
{
    used->allocations += sign;
    used->bytes += sign * allocation->bytes;
    used->largest = larger(used->largest, allocation->bytes);
    used->api = allocation->api;
    if (SIDE_READ(memory->by_stack, allocation->stack->id)->bytes >
        SIDE_READ(memory->by_stack, used->stack->id)->bytes)
        used->stack = allocation->stack;
}

/* A site's peak is taken on the way down, so that a block that is named at once never counts. */
static void note_site_peak(struct site_memory *used)
{
    used->peak_bytes = larger(used->peak_bytes, used->live_bytes);
    used->peak_blocks = larger(used->peak_blocks, used->live_blocks);
}

static void on_alloc(struct memory *memory, struct replay *replay,
                     const struct allocation *allocation)
{
    struct site_memory *used = enter_site(memory, replay, allocation->site, allocation->stack);
    struct memory_totals *totals = &memory->totals[allocation->site->memory];

    charge(memory, replay, allocation, 1);
    note_peaks(memory, replay);
    if (!allocation->is_counted)
        return;

    struct stack_memory *stack =
        SIDE_ENTRY(&replay->arena, memory->by_stack, allocation->stack->id);

    totals->allocations++;
    totals->bytes += allocation->bytes;
    memory->first_time = memory->first_time ? memory->first_time : allocation->time;
    memory->last_time = allocation->time;
    stack->allocations++;
    stack->bytes += allocation->bytes;
    count_allocation(memory, used, allocation, 1);
}

static void count_leak(struct memory *memory, const struct allocation *allocation)
{
    struct site_memory *used = memory->sites.at[allocation->site->index];

    if (!allocation->is_counted)
        return;
    used->leaked_bytes += allocation->bytes;
    used->leaked_blocks++;
    memory->totals[used->site->memory].leaked_bytes += allocation->bytes;
}

static void on_end(struct memory *memory, struct replay *replay, const struct event *event)
{
    const struct allocation *allocation = event->allocation;
    struct site_memory *used = memory->sites.at[allocation->site->index];
    struct memory_totals *totals = &memory->totals[allocation->site->memory];

    if (event->type == RECORD_FREE && event->counts) {
        totals->frees++;
        used->frees++;
        used->lifetime_ns += since(allocation->time, event->record->time);
    } else if (event->record->type == RECORD_CONTEXT_END) {
        count_leak(memory, allocation);
        totals->ended_bytes += allocation->is_counted * allocation->bytes;
    }
    if (event->type == RECORD_FREE && allocation->released_at)
        return;
    if (allocation->is_counted || is_in_window(replay))
        note_site_peak(used);
    charge(memory, replay, allocation, UINT64_MAX);
}

static void on_name(struct memory *memory, struct replay *replay, const struct event *event)
{
    const struct allocation *allocation = event->allocation;
    struct site_memory *from = memory->sites.at[event->former_site->index];
    struct site_memory *to = enter_site(memory, replay, allocation->site, allocation->stack);

    charge_site(memory, from, allocation->bytes, UINT64_MAX);
    charge_site(memory, to, allocation->bytes, 1);
    if (allocation->is_counted) {
        count_allocation(memory, from, allocation, UINT64_MAX);
        count_allocation(memory, to, allocation, 1);
    }
    if (allocation->time <= memory->totals[to->site->memory].peak_time) {
        from->at_peak -= allocation->bytes;
        to->at_peak += allocation->bytes;
    }
}

static void find_holders(const struct memory *memory, struct shortage *shortage)
{
    bool is_pinned = shortage->site->memory == MEMORY_PINNED;

    VEC_EACH(each, memory->sites) {
        const struct site_memory *used = *each;
        size_t place = MAX_HOLDERS;

        if ((used->site->memory == MEMORY_PINNED) != is_pinned)
            continue;
        shortage->held += used->live_bytes;
        for (; place > 0 && used->live_bytes > shortage->holders[place - 1].bytes; place--)
            if (place < MAX_HOLDERS)
                shortage->holders[place] = shortage->holders[place - 1];
        if (place < MAX_HOLDERS) {
            shortage->holders[place].site = used->site;
            shortage->holders[place].bytes = used->live_bytes;
        }
    }
}

static void on_failure(struct memory *memory, struct replay *replay,
                       const struct record_alloc_failed *failure)
{
    enum { OUT_OF_MEMORY = 2, MAX_SHORTAGES = 100 };
    const struct stack *stack = replay_stack(replay, failure->stack);
    const struct site *site =
        allocations_site(&replay->allocations, stack, (enum memory_kind)failure->memory, NULL);
    struct site_memory *used = enter_site(memory, replay, site, stack);

    if ((failure->flags & BLOCK_OUTSIDE) || !coverage_counts(&replay->coverage, failure->time))
        return;
    memory->totals[failure->memory].failures++;
    used->failures++;
    used->api = (enum api)failure->api;
    if (failure->error != OUT_OF_MEMORY)
        return;
    VEC_EACH(shortage, memory->shortages) {
        if (shortage->site->line == site->line) {
            shortage->count++;
            return;
        }
    }

    struct shortage shortage = {site, stack, *failure, 1};

    if (memory->shortages.count < MAX_SHORTAGES) {
        find_holders(memory, &shortage);
        VEC_PUSH(&replay->arena, memory->shortages, shortage);
    }
}

static void on_info(struct memory *memory, struct replay *replay, const struct event *event)
{
    const struct record_memory_info *info = &event->record->memory_info;
    struct device_memory *device = device_at(memory, replay, info->device);

    /* Freeing into a pool leaves as much in use, and says less about who wanted it. */
    bool is_fullest = info->used > device->ledger.used ||
                      (info->used == device->ledger.used && info->idle <= device->ledger.idle);

    if (is_fullest && event->counts)
        device->ledger = (struct ledger){
            .time = info->time,
            .used = info->used,
            .total = info->total,
            .program = device->program,
            .libraries = device->libraries,
            .stream_pools = larger(info->stream_pools, device->stream_ordered),
            .idle = info->idle,
        };
}

static void observe(void *state, struct replay *replay, const struct event *event)
{
    if (event->type == RECORD_ALLOC)
        on_alloc(state, replay, event->allocation);
    else if (event->type == RECORD_ALLOC_FAILED)
        on_failure(state, replay, &event->record->alloc_failed);
    else if (event->type == RECORD_MEMORY_INFO)
        on_info(state, replay, event);
    else if (event->allocation)
        (event->type == RECORD_NAME ? on_name : on_end)(state, replay, event);
}

/* What is live when a window opens is a peak too. */
static void advance(void *state, struct replay *replay, uint64_t time)
{
    (void)time;
    if (replay->coverage.is_limited)
        note_peaks(state, replay);
}

static void finish(void *state, struct replay *replay)
{
    struct memory *memory = state;

    for (const struct allocation *live = replay->allocations.live; live; live = live->hh.next)
        count_leak(memory, live);
    VEC_EACH(used, memory->sites) {
        sync_peak(memory, *used);
        if ((*used)->leaked_blocks || is_in_window(replay))
            note_site_peak(*used);
        (*used)->peak_bytes = larger((*used)->peak_bytes, (*used)->at_peak);
    }
    chart_set(&memory->chart, replay->end_ns, allocations_on_gpu(&replay->allocations));
}

static void carry_site(struct carry *carry, struct site_memory *used)
{
    CARRY(carry, site_memory, .site = &used->site);
    CARRY_BELOW(carry, site_memory.api, used->api, API_COUNT);
    CARRY(carry, site_memory, .stack = &used->stack, .allocations = &used->allocations,
          .frees = &used->frees, .failures = &used->failures, .bytes = &used->bytes,
          .largest = &used->largest, .lifetime_ns = &used->lifetime_ns,
          .live_bytes = &used->live_bytes, .live_blocks = &used->live_blocks,
          .peak_bytes = &used->peak_bytes, .peak_blocks = &used->peak_blocks,
          .leaked_bytes = &used->leaked_bytes, .leaked_blocks = &used->leaked_blocks,
          .at_peak = &used->at_peak, .peak_epoch = &used->peak_epoch);
}

static void carry_device(struct carry *carry, struct device_memory *device)
{
    CARRY(carry, device_memory, .program = &device->program, .libraries = &device->libraries,
          .stream_ordered = &device->stream_ordered, .live_bytes = &device->live_bytes,
          .peak_bytes = &device->peak_bytes, .ledger_time = &device->ledger.time,
          .ledger_used = &device->ledger.used, .ledger_total = &device->ledger.total,
          .ledger_program = &device->ledger.program, .ledger_libraries = &device->ledger.libraries,
          .ledger_stream_pools = &device->ledger.stream_pools, .ledger_idle = &device->ledger.idle);
}

static void carry_shortage(struct carry *carry, struct shortage *shortage)
{
    CARRY(carry, shortage, .site = &shortage->site, .stack = &shortage->stack);
    CARRY_EVENT(carry, shortage.first, shortage->first);
    CARRY(carry, shortage, .count = &shortage->count, .held = &shortage->held);
    CARRY_ARRAY(carry, shortage.holders, shortage->holders, i)
        CARRY(carry, holder, .site = &shortage->holders[i].site,
              .bytes = &shortage->holders[i].bytes);
}

static void carry_state(struct carry *carry, void *state, struct replay *replay)
{
    struct memory *memory = state;

    CARRY(carry, memory, .first_time = &memory->first_time, .last_time = &memory->last_time);
    CARRY_ARRAY(carry, memory.by_kind, memory->totals, kind) {
        struct memory_totals *totals = &memory->totals[kind];

        CARRY(carry, memory_totals, .allocations = &totals->allocations, .frees = &totals->frees,
              .failures = &totals->failures, .bytes = &totals->bytes,
              .peak_bytes = &totals->peak_bytes, .peak_time = &totals->peak_time,
              .peak_epoch = &totals->peak_epoch, .leaked_bytes = &totals->leaked_bytes,
              .ended_bytes = &totals->ended_bytes);
    }
    CARRY_TABLE(carry, memory.by_site, memory->sites, used)
        carry_site(carry, used);
    VEC_EACH(used, memory->sites)
        carry_check(carry, *used);
    CARRY_TABLE(carry, memory.by_stack, memory->by_stack, stack)
        CARRY(carry, stack_memory, .allocations = &stack->allocations, .bytes = &stack->bytes);
    CARRY_LIST(carry, memory.by_device, ordinal, TRACE_MAX_DEVICES, TRACE_MAX_DEVICES,
               memory->devices)
        carry_device(carry, device_at(memory, replay, ordinal));
    CARRY_VEC(carry, memory.shortages, memory->shortages, shortage)
        carry_shortage(carry, shortage);
}

static void carry_standing(struct carry *carry, void *state, struct replay *replay)
{
    (void)replay;
    chart_carry(carry, &((struct memory *)state)->chart);
}

const struct analysis memory_analysis = {ON(RECORD_ALLOC) | ON(RECORD_FREE) | ON(EVENT_UNFREED) |
                                             ON(EVENT_RELEASED) | ON(RECORD_NAME) |
                                             ON(RECORD_ALLOC_FAILED) | ON(RECORD_MEMORY_INFO),
                                         observe,
                                         advance,
                                         finish,
                                         .name = "memory",
                                         .carry = carry_state,
                                         .carry_standing = carry_standing};
