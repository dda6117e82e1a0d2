#include "preload/pool/pool.h"

#include "common/util/heat.h"
#include "common/util/invariant.h"
#include "common/util/lock.h"
#include "common/util/patience.h"
#include "preload/pool/pool_spares.h"
#include "preload/pool/size_class.h"

enum { FULL_CHECK_PERIOD = 1024, SPANS = 128, SPAN_SHIFT = 21 };

/* A release is one free in the driver, which is slow only while it waits for a kernel. */
#define RELEASE_PATIENCE_NS (5 * NS_PER_S)

struct pool {
    struct lock lock;
    atomic_bool is_abandoned, has_kept, has_spares_to_fill;
    struct pool_backend backend;
    struct pool_limits limits;
    atomic_uint releases, ending_contexts; /* in progress; each kind keeps the other out */
    atomic_uint batches;                   /* between pool_take and pool_filling */
    unsigned operations;
    struct pool_index index;

    /* Live blocks that were found lately, by the part of them that was asked for. */
    struct known_span {
        struct pool_span span;
        uint64_t endings; /* the index's, then */
    } spans[SPANS];
};

struct pool *pool_create(const struct pool_backend *backend, const struct pool_limits *limits)
{
    struct pool *pool = calloc(1, sizeof *pool);

    if (pool) {
        pool->backend = *backend;
        pool->limits = *limits;
    }
    return pool;
}

__attribute__((noinline)) void pool_abandon(struct pool *pool)
{
    if (!atomic_exchange(&pool->is_abandoned, true) && pool->backend.abandoned)
        pool->backend.abandoned();
}

bool pool_is_abandoned(const struct pool *pool)
{
    return pool->is_abandoned;
}

/* A change that the pool misses makes all that it knows doubtful, so one failure is final. */
static inline bool enter(struct pool *pool)
{
    if (pool->is_abandoned)
        return false;
    if (lock_take(&pool->lock))
        return true;
    pool_abandon(pool);
    return false;
}

static void leave(struct pool *pool)
{
    if (CHECKS_INVARIANTS && ++pool->operations % FULL_CHECK_PERIOD == 0)
        pool_index_check(&pool->index);
    lock_release(&pool->lock);
}

static void leave_and_free(struct pool *pool, const struct pool_removed *removed)
{
    leave(pool);
    pool_index_free_removed(removed);
}

static uint64_t granule_of(uint64_t address)
{
    return address & ~(uint64_t)(DRIVER_GRANULE - 1);
}

static struct pool_node *if_in_granule(struct pool_node *node, uint64_t granule)
{
    return node && granule_of(node->block.address) == granule ? node : NULL;
}

static struct pool_node *first_in_granule(struct pool *pool, uint64_t granule)
{
    return if_in_granule(address_tree_first_from(&pool->index.by_address, granule), granule);
}

/* A block that cannot be added stays unknown to the pool, and its free goes to the driver. */
static bool add(struct pool *pool, const struct pool_block *block, enum pool_node_state state,
                struct pool_history history)
{
    struct pool_node *node = calloc(1, sizeof *node);
    struct pool_bin *spare = calloc(1, sizeof *spare);
    struct pool_removed removed = {0};

    if (!node || !spare || !enter(pool)) {
        free(node);
        free(spare);
        return false;
    }

    const struct pool_node *neighbour = first_in_granule(pool, granule_of(block->address));

    node->block = *block;
    node->block.is_beside_stale =
        size_is_packed(block->extent) && neighbour && neighbour->block.is_beside_stale;
    node->state = state;
    spare->history = history;
    pool_index_add(&pool->index, node, spare, &removed);
    leave_and_free(pool, &removed);
    return true;
}

static void gather(struct pool *pool, struct pool_bin *bin, struct pool_batch *batch)
{
    spares_gather(bin, batch);
    pool->batches++;
}

enum pool_offer pool_take(struct pool *pool, struct pool_block *block, uint64_t ready,
                          struct pool_batch *batch)
{
    if (!enter(pool))
        return POOL_HAS_NONE;

    struct pool_bin *bin = pool_index_bin(&pool->index, &block->key);
    struct pool_node *node = bin ? bin->idle : NULL;

    while (node && node->block.ticket > ready)
        node = node->next;
    if (node) {
        pool_index_make_live(&pool->index, node);
        if (!node->block.pitch)
            node->block.bytes = block->bytes;
        *block = node->block;
    }
    if (batch && bin && !bin->idle && bin->unfilled &&
        !spares_want_another(&pool->index, bin, pool->limits.idle_bytes))
        gather(pool, bin, batch);

    enum pool_offer offer = node ? POOL_TAKEN : bin && bin->idle ? POOL_NOT_READY : POOL_HAS_NONE;

    leave(pool);
    return offer;
}

bool pool_has_spares_to_fill(const struct pool *pool)
{
    return atomic_load_explicit(&pool->has_spares_to_fill, memory_order_relaxed);
}

bool pool_gather_spares(struct pool *pool, struct pool_key *key, struct pool_batch *batch)
{
    if (!enter(pool))
        return false;

    struct pool_bin *bin = spares_find_unfilled(&pool->index, key->context);

    if (bin) {
        *key = bin->key;
        gather(pool, bin, batch);
    }
    pool->has_spares_to_fill = batch->count;
    leave(pool);
    return batch->count;
}

void pool_filling(struct pool *pool, const struct pool_batch *batch, uint64_t ticket)
{
    if (enter(pool)) {
        for (size_t i = 0; i < batch->count; i++) {
            struct pool_node *node = pool_index_at(&pool->index, batch->blocks[i].address);

            if (node && node->state == NODE_IDLE && node->block.ticket == POOL_BEING_FILLED)
                pool_index_set_ticket(node, ticket);
        }
        leave(pool);
    }
    pool->batches--;
}

void pool_note_wait(struct pool *pool, const struct pool_key *key, uint64_t ns)
{
    if (!enter(pool))
        return;

    struct pool_bin *bin = pool_index_bin(&pool->index, key);

    if (bin)
        spares_note_wait(bin, ns);
    leave(pool);
}

void pool_adopt(struct pool *pool, const struct pool_block *block)
{
    add(pool, block, NODE_LIVE, (struct pool_history){0});
}

int pool_allocate(struct pool *pool, struct pool_block *block, void *request)
{
    block->extent = block->key.capacity;

    int status = pool->backend.allocate(block, request);

    if (status == POOL_NO_MEMORY && pool_trim(pool)) {
        pool->backend.retrying(block);
        status = pool->backend.allocate(block, request);
    }
    if (status == POOL_NO_MEMORY && block->extent > block->bytes) {
        pool->backend.retrying(block);
        block->extent = block->key.capacity = block->bytes;
        status = pool->backend.allocate(block, request);
    }
    if (status == POOL_OK)
        pool_adopt(pool, block);
    return status;
}

enum pool_state pool_claim(struct pool *pool, uint64_t address, unsigned kinds,
                           struct pool_block *block, uint64_t *frees)
{
    enum pool_state state = POOL_UNKNOWN;

    if (!enter(pool))
        return state;

    struct pool_node *node = pool_index_at(&pool->index, address);

    if (node && (kinds >> node->block.key.memory & 1))
        state = node->state == NODE_LIVE ? POOL_LIVE : POOL_IDLE;
    if (state == POOL_LIVE) {
        node->state = NODE_CLAIMED;
        *block = node->block;
        *frees = ++node->bin->history.frees;
        block->is_reusable &=
            !block->is_beside_stale && block->extent <= pool->limits.idle_bytes &&
            (block->key.memory == MEMORY_DEVICE || block->extent <= pool->limits.idle_host_bytes);
    }
    leave(pool);
    return state;
}

static struct pool_node *oldest_from(const struct pool_index *index, enum memory_kind first)
{
    struct pool_node *oldest = NULL;

    for (unsigned kind = first; kind < MEMORY_KINDS; kind++)
        if (index->by_age[kind] &&
            (!oldest || index->by_age[kind]->idle_since < oldest->idle_since))
            oldest = index->by_age[kind];
    return oldest;
}

/* A `now` of UINT64_MAX makes every idle block a victim. */
static struct pool_node *choose_victim(const struct pool *pool, uint64_t now, enum pool_event *why)
{
    const uint64_t *idle = pool->index.idle;
    uint64_t idle_host = idle[MEMORY_MANAGED] + idle[MEMORY_PINNED];
    struct pool_node *oldest = oldest_from(&pool->index, MEMORY_DEVICE);

    *why = now == UINT64_MAX ? POOL_TRIMMED : POOL_EVICTED;
    if (now == UINT64_MAX || idle[MEMORY_DEVICE] + idle_host > pool->limits.idle_bytes)
        return oldest;
    if (idle_host > pool->limits.idle_host_bytes)
        return oldest_from(&pool->index, MEMORY_MANAGED);
    *why = POOL_EXPIRED;
    return oldest && since(oldest->idle_since, now) > pool->limits.idle_ns ? oldest : NULL;
}

/* In an abandoned pool, the count may include a thread that will never finish. */
static bool await_none(const struct pool *pool, const atomic_uint *in_progress,
                       struct patience *patience)
{
    while (*in_progress && !pool->is_abandoned && patience_nap(patience))
        continue;
    return !*in_progress;
}

/* Another thread may be about to start the block's fill, which must not come after its release. */
static void release_idle(struct pool *pool, const struct pool_block *block, enum pool_event why)
{
    if (block->ticket != POOL_BEING_FILLED ||
        await_none(pool, &pool->batches, &(struct patience){RELEASE_PATIENCE_NS}))
        pool->backend.release(block, why);
}

static bool release_victim(struct pool *pool, uint64_t now)
{
    struct pool_removed removed = {0};
    enum pool_event why;

    if (!enter(pool))
        return false;

    struct pool_node *node = choose_victim(pool, now, &why);

    if (node)
        pool_index_remove(&pool->index, node, &removed);
    leave(pool);
    if (node)
        release_idle(pool, &node->block, why);
    pool_index_free_removed(&removed);
    return node;
}

/* Returns false if it had to stop because a context is ending. */
static bool release_victims(struct pool *pool, uint64_t now)
{
    for (bool has_released = true; has_released; pool_end_release(pool)) {
        if (!pool_begin_release(pool))
            return false;
        has_released = release_victim(pool, now);
    }
    return true;
}

void pool_expire(struct pool *pool, uint64_t now)
{
    release_victims(pool, now);
}

bool pool_has_expired(struct pool *pool, uint64_t now)
{
    enum pool_event why;

    if (!enter(pool))
        return false;

    bool any = choose_victim(pool, now, &why);

    leave(pool);
    return any;
}

bool pool_keep(struct pool *pool, const struct pool_block *block, uint64_t now)
{
    enum pool_event why;

    if (!enter(pool))
        return false;

    struct pool_node *node = pool_index_at(&pool->index, block->address);

    if (SELDOM(node && node->block.is_beside_stale)) {
        leave(pool);
        pool_forget(pool, block->address);
        return false;
    }
    if (node && node->state == NODE_CLAIMED) {
        node->block.ticket = block->ticket;
        pool_index_make_idle(&pool->index, node, now);
        atomic_store_explicit(&pool->has_kept, true, memory_order_relaxed);
        if (spares_are_allowed(node->bin))
            atomic_store_explicit(&pool->has_spares_to_fill, true, memory_order_relaxed);
    }

    bool has_victim = choose_victim(pool, now, &why);

    leave(pool);
    if (has_victim)
        pool_expire(pool, now);
    return true;
}

void pool_forget(struct pool *pool, uint64_t address)
{
    struct pool_removed removed = {0};

    if (!enter(pool))
        return;

    struct pool_node *node = pool_index_at(&pool->index, address);

    if (node)
        pool_index_remove(&pool->index, node, &removed);
    leave_and_free(pool, &removed);
}

void pool_vacate(struct pool *pool, const struct pool_block *stale)
{
    struct pool_removed removed = {0};
    uint64_t granule = granule_of(stale->address);

    if (stale->is_beside_stale || !pool_begin_release(pool))
        return;
    if (enter(pool)) {
        for (struct pool_node *node = first_in_granule(pool, granule), *next; node; node = next) {
            next = if_in_granule(address_tree_next(&node->range), granule);
            node->block.is_beside_stale = true;
            if (node->state == NODE_IDLE)
                pool_index_remove(&pool->index, node, &removed);
        }
        leave(pool);
    }
    for (const struct address_range *range = removed.nodes; range; range = range->next_removed)
        release_idle(pool, &((const struct pool_node *)range)->block, POOL_EVICTED);
    pool_index_free_removed(&removed);
    pool_end_release(pool);
}

uint64_t pool_renew(struct pool *pool, uint64_t address)
{
    struct pool_removed removed = {0};

    if (!enter(pool))
        return address;

    struct pool_node *node = pool_index_at(&pool->index, address);

    if (!node) {
        leave(pool);
        return 0;
    }

    struct pool_block block = node->block;
    struct pool_history history = node->bin->history;

    pool_index_remove(&pool->index, node, &removed);
    leave_and_free(pool, &removed);
    pool->backend.release(&block, POOL_RENEWED);
    if (pool->backend.allocate(&block, NULL) != POOL_OK)
        return 0;
    if (add(pool, &block, NODE_CLAIMED, history))
        return block.address;
    pool->backend.release(&block, POOL_RENEWED);
    return 0;
}

enum pool_state pool_find(struct pool *pool, uint64_t address, struct pool_block *block)
{
    enum pool_state state = POOL_UNKNOWN;

    if (!enter(pool))
        return state;

    struct pool_node *node = pool_index_holding(&pool->index, address);

    if (node) {
        *block = node->block;
        state = node->state == NODE_IDLE ? POOL_IDLE : POOL_LIVE;
    }
    leave(pool);
    return state;
}

COLD static enum pool_state learn_span(struct pool *pool, uint64_t address,
                                       struct known_span *known)
{
    const struct pool_node *node = pool_index_holding(&pool->index, address);

    if (!node || node->state == NODE_IDLE)
        return node ? POOL_IDLE : POOL_UNKNOWN;
    *known = (struct known_span){
        {node->block.address, node->block.bytes, node->block.device, node->block.key.memory},
        pool->index.endings};
    return POOL_LIVE;
}

HOT enum pool_state pool_find_span(struct pool *pool, uint64_t address, struct pool_span *span)
{
    struct known_span *known = &pool->spans[(address >> SPAN_SHIFT) % SPANS];

    if (!enter(pool))
        return POOL_UNKNOWN;

    bool is_known =
        known->endings == pool->index.endings && address - known->span.address < known->span.bytes;
    enum pool_state state = is_known ? POOL_LIVE : learn_span(pool, address, known);

    *span = known->span;
    leave(pool);
    return state;
}

void pool_forbid_reuse(struct pool *pool, uint64_t address)
{
    if (!enter(pool))
        return;

    struct pool_node *node = pool_index_holding(&pool->index, address);

    if (node)
        node->block.is_reusable = false;
    leave(pool);
}

bool pool_trim(struct pool *pool)
{
    struct patience patience = {RELEASE_PATIENCE_NS};

    while (!release_victims(pool, UINT64_MAX) && !pool->is_abandoned && patience_nap(&patience))
        continue;
    /* The caller wants the memory of the blocks that other threads are releasing, too. */
    await_none(pool, &pool->releases, &patience);
    return pool->has_kept;
}

void pool_drop_context(struct pool *pool, uint64_t context)
{
    struct pool_removed removed = {0};

    if (!enter(pool))
        return;
    for (struct pool_node *node = address_tree_first_from(&pool->index.by_address, 0), *next; node;
         node = next) {
        next = address_tree_next(&node->range);
        if (node->block.key.context == context)
            pool_index_remove(&pool->index, node, &removed);
    }
    leave(pool);
    for (const struct address_range *range = removed.nodes; range; range = range->next_removed) {
        const struct pool_node *node = (const struct pool_node *)range;

        if (node->state == NODE_IDLE)
            pool->backend.release(&node->block, POOL_DROPPED);
    }
    pool_index_free_removed(&removed);
}

bool pool_begin_release(struct pool *pool)
{
    pool->releases++;
    if (!pool->ending_contexts)
        return true;
    pool->releases--;
    return false;
}

void pool_end_release(struct pool *pool)
{
    pool->releases--;
}

void pool_pause_releases(struct pool *pool)
{
    pool->ending_contexts++;
    await_none(pool, &pool->releases, &(struct patience){RELEASE_PATIENCE_NS});
}

void pool_resume_releases(struct pool *pool)
{
    pool->ending_contexts--;
}

uint64_t pool_idle_on(struct pool *pool, int device)
{
    if (!enter(pool))
        return 0;

    uint64_t bytes = pool->index.idle_on[(unsigned)device % TRACE_MAX_DEVICES];

    leave(pool);
    return bytes;
}

void pool_destroy(struct pool *pool)
{
    struct pool_removed removed = {0};
    struct pool_node *node;

    pool_trim(pool);
    while ((node = address_tree_last(&pool->index.by_address)))
        pool_index_remove(&pool->index, node, &removed);
    pool_index_free_removed(&removed);
    free(pool);
}
