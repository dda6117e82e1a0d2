#include "preload/pool/pool.h"

#include "common/trace/format.h"
#include "common/util/latch.h"
#include "common/util/overlap.h"

#include <pthread.h>
#include <search.h>
#include <stdlib.h>

/* Keys are whole words, and addresses are aligned, so a multiply mixes enough. */
static unsigned mix_words(const void *key, size_t size)
{
    const uint64_t *words = key;
    uint64_t hash = 0;

    for (size_t i = 0; i < size / sizeof *words; i++)
        hash = (hash ^ hash >> 29 ^ words[i]) * UINT64_C(0x9e3779b97f4a7c15);
    return (unsigned)((hash ^ hash >> 32) * UINT64_C(0xbf58476d1ce4e5b9) >> 32);
}

#define HASH_FUNCTION(key, size, hash) ((hash) = mix_words(key, size))
#define HASH_NONFATAL_OOM 1
#include <uthash.h>
#include <utlist.h>

enum node_state { LIVE, CLAIMED, IDLE };

struct node {
    struct block block;
    enum node_state state;
    uint64_t idle_since;
    struct bin *bin;
    struct node *prev, *next;   /* idle in its bin, newest first */
    struct node *older, *newer; /* idle in its kind of memory, oldest first */
    UT_hash_handle hh;
};

struct bin {
    struct pool_key key;
    struct node *idle;
    uint64_t nodes, frees;
    UT_hash_handle hh;
};

struct pool {
    /* Held from choosing a victim until the backend has it. Taken before `lock`. */
    pthread_mutex_t release_lock;
    struct latch lock;
    struct pool_backend backend;
    struct pool_limits limits;
    struct node *by_address;
    void *by_range; /* changes only when the backend is called, so hits never touch it */
    struct bin *bins;
    struct node *by_age[MEMORY_KINDS];
    uint64_t idle[MEMORY_KINDS];
    uint64_t idle_on[TRACE_MAX_DEVICES];
    bool has_kept;
};

struct pool *pool_create(const struct pool_backend *backend, const struct pool_limits *limits)
{
    struct pool *pool = malloc(sizeof *pool);

    if (pool)
        *pool = (struct pool){.release_lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP,
                              .backend = *backend,
                              .limits = *limits};
    return pool;
}

static int compare_ranges(const void *left, const void *right)
{
    const struct block *a = left, *b = right;

    return overlap_order(a->address, a->extent, b->address, b->extent);
}

static struct node *find_overlap(struct pool *pool, const struct block *range)
{
    struct node **found = tfind(range, &pool->by_range, compare_ranges);

    return found ? *found : NULL;
}

static struct node *find_node(struct pool *pool, uint64_t address)
{
    struct node *node;

    HASH_FIND(hh, pool->by_address, &address, sizeof address, node);
    return node;
}

static void count_idle(struct pool *pool, const struct block *block, uint64_t change)
{
    pool->idle[block->key.memory] += change;
    if (block->key.memory != MEMORY_PINNED)
        pool->idle_on[(unsigned)block->device % TRACE_MAX_DEVICES] += change;
}

static void leave_idle(struct pool *pool, struct node *node)
{
    DL_DELETE(node->bin->idle, node);
    DL_DELETE2(pool->by_age[node->block.key.memory], node, older, newer);
    count_idle(pool, &node->block, -node->block.extent);
    node->state = LIVE;
}

static void leave_bin(struct pool *pool, struct bin *bin)
{
    if (--bin->nodes == 0) {
        HASH_DELETE(hh, pool->bins, bin);
        free(bin);
    }
}

static void remove_node(struct pool *pool, struct node *node)
{
    if (node->state == IDLE)
        leave_idle(pool, node);
    HASH_DELETE(hh, pool->by_address, node);
    tdelete(node, &pool->by_range, compare_ranges);
    leave_bin(pool, node->bin);
    free(node);
}

static struct bin *enter_bin(struct pool *pool, const struct pool_key *key)
{
    struct bin *bin;

    HASH_FIND(hh, pool->bins, key, sizeof *key, bin);
    if (!bin && (bin = calloc(1, sizeof *bin))) {
        bin->key = *key;
        HASH_ADD(hh, pool->bins, key, sizeof bin->key, bin);
        if (!bin->hh.tbl) {
            free(bin);
            return NULL;
        }
    }
    if (bin)
        bin->nodes++;
    return bin;
}

/* Without host memory to track it, a block stays unknown to the pool and is freed natively. */
static struct node *add_node(struct pool *pool, const struct block *block)
{
    struct node *node;

    /* The backend has reused this range, so what we knew of it was freed by a route we miss. */
    while ((node = find_overlap(pool, block)))
        remove_node(pool, node);
    node = calloc(1, sizeof *node);
    if (!node)
        return NULL;
    node->block = *block;
    node->bin = enter_bin(pool, &block->key);
    if (node->bin && tsearch(node, &pool->by_range, compare_ranges)) {
        HASH_ADD(hh, pool->by_address, block.address, sizeof block->address, node);
        if (node->hh.tbl)
            return node;
        tdelete(node, &pool->by_range, compare_ranges);
    }
    if (node->bin)
        leave_bin(pool, node->bin);
    free(node);
    return NULL;
}

bool pool_take(struct pool *pool, struct block *block)
{
    struct bin *bin;

    latch_take(&pool->lock);
    HASH_FIND(hh, pool->bins, &block->key, sizeof block->key, bin);

    struct node *node = bin ? bin->idle : NULL;

    if (node) {
        leave_idle(pool, node);
        if (!node->block.pitch)
            node->block.bytes = block->bytes;
        *block = node->block;
    }
    latch_release(&pool->lock);
    return node;
}

void pool_adopt(struct pool *pool, const struct block *block)
{
    latch_take(&pool->lock);
    add_node(pool, block);
    latch_release(&pool->lock);
}

int pool_allocate(struct pool *pool, struct block *block, void *request)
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

static uint64_t idle_host(const struct pool *pool)
{
    return pool->idle[MEMORY_MANAGED] + pool->idle[MEMORY_PINNED];
}

enum pool_state pool_claim(struct pool *pool, uint64_t address, unsigned kinds, struct block *block,
                           uint64_t *frees)
{
    enum pool_state state = POOL_UNKNOWN;

    latch_take(&pool->lock);

    struct node *node = find_node(pool, address);

    if (node && (kinds >> node->block.key.memory & 1))
        state = node->state == LIVE ? POOL_LIVE : POOL_IDLE;
    if (state == POOL_LIVE) {
        node->state = CLAIMED;
        *block = node->block;
        *frees = ++node->bin->frees;
        block->is_reusable &=
            block->extent <= pool->limits.idle_bytes &&
            (block->key.memory == MEMORY_DEVICE || block->extent <= pool->limits.idle_host_bytes);
    }
    latch_release(&pool->lock);
    return state;
}

static struct node *oldest_from(const struct pool *pool, enum memory_kind first)
{
    struct node *oldest = NULL;

    for (unsigned kind = first; kind < MEMORY_KINDS; kind++)
        if (pool->by_age[kind] && (!oldest || pool->by_age[kind]->idle_since < oldest->idle_since))
            oldest = pool->by_age[kind];
    return oldest;
}

/* A `now` of UINT64_MAX makes every idle block a victim. */
static struct node *choose_victim(const struct pool *pool, uint64_t now, enum pool_event *why)
{
    struct node *oldest = oldest_from(pool, MEMORY_DEVICE);

    *why = now == UINT64_MAX ? POOL_TRIMMED : POOL_EVICTED;
    if (now == UINT64_MAX || pool->idle[MEMORY_DEVICE] + idle_host(pool) > pool->limits.idle_bytes)
        return oldest;
    if (idle_host(pool) > pool->limits.idle_host_bytes)
        return oldest_from(pool, MEMORY_MANAGED);
    *why = POOL_EXPIRED;
    return oldest && now > oldest->idle_since && now - oldest->idle_since > pool->limits.idle_ns
               ? oldest
               : NULL;
}

void pool_expire(struct pool *pool, uint64_t now)
{
    enum pool_event why;

    pool_hold_releases(pool);
    latch_take(&pool->lock);
    for (struct node *node; (node = choose_victim(pool, now, &why));) {
        struct block block = node->block;

        remove_node(pool, node);
        latch_release(&pool->lock);
        pool->backend.release(&block, why);
        latch_take(&pool->lock);
    }
    latch_release(&pool->lock);
    pool_allow_releases(pool);
}

bool pool_has_expired(struct pool *pool, uint64_t now)
{
    enum pool_event why;

    latch_take(&pool->lock);

    bool any = choose_victim(pool, now, &why);

    latch_release(&pool->lock);
    return any;
}

void pool_keep(struct pool *pool, uint64_t address, uint64_t now)
{
    enum pool_event why;

    latch_take(&pool->lock);

    struct node *node = find_node(pool, address);

    if (node && node->state == CLAIMED) {
        node->state = IDLE;
        node->idle_since = now;
        DL_PREPEND(node->bin->idle, node);
        DL_APPEND2(pool->by_age[node->block.key.memory], node, older, newer);
        count_idle(pool, &node->block, node->block.extent);
        pool->has_kept = true;
    }

    bool has_victim = choose_victim(pool, now, &why);

    latch_release(&pool->lock);
    if (has_victim)
        pool_expire(pool, now);
}

void pool_forget(struct pool *pool, uint64_t address)
{
    latch_take(&pool->lock);

    struct node *node = find_node(pool, address);

    if (node)
        remove_node(pool, node);
    latch_release(&pool->lock);
}

uint64_t pool_renew(struct pool *pool, uint64_t address)
{
    pool_hold_releases(pool);
    latch_take(&pool->lock);

    struct node *node = find_node(pool, address);

    if (node) {
        struct block block = node->block;
        struct bin *bin = node->bin;

        bin->nodes++; /* keeps its count of frees */
        remove_node(pool, node);
        latch_release(&pool->lock);
        pool->backend.release(&block, POOL_RENEWED);

        bool allocated = pool->backend.allocate(&block, NULL) == POOL_OK;

        latch_take(&pool->lock);
        node = allocated ? add_node(pool, &block) : NULL;
        leave_bin(pool, bin);
    }
    if (node)
        node->state = CLAIMED;
    address = node ? node->block.address : 0;
    latch_release(&pool->lock);
    pool_allow_releases(pool);
    return address;
}

enum pool_state pool_find(struct pool *pool, uint64_t address, struct block *block)
{
    enum pool_state state = POOL_UNKNOWN;

    latch_take(&pool->lock);

    struct node *node = find_overlap(pool, &(struct block){.address = address, .extent = 1});

    if (node) {
        *block = node->block;
        state = node->state == IDLE ? POOL_IDLE : POOL_LIVE;
    }
    latch_release(&pool->lock);
    return state;
}

void pool_forbid_reuse(struct pool *pool, uint64_t address)
{
    latch_take(&pool->lock);

    struct node *node = find_overlap(pool, &(struct block){.address = address, .extent = 1});

    if (node)
        node->block.is_reusable = false;
    latch_release(&pool->lock);
}

bool pool_trim(struct pool *pool)
{
    pool_expire(pool, UINT64_MAX);
    latch_take(&pool->lock);

    bool has_kept = pool->has_kept;

    latch_release(&pool->lock);
    return has_kept;
}

void pool_drop_context(struct pool *pool, uint64_t context)
{
    struct node *node, *next;

    latch_take(&pool->lock);
    HASH_ITER(hh, pool->by_address, node, next) {
        if (node->block.key.context != context)
            continue;
        if (node->state == IDLE)
            pool->backend.release(&node->block, POOL_DROPPED);
        remove_node(pool, node);
    }
    latch_release(&pool->lock);
}

void pool_hold_releases(struct pool *pool)
{
    pthread_mutex_lock(&pool->release_lock);
}

void pool_allow_releases(struct pool *pool)
{
    pthread_mutex_unlock(&pool->release_lock);
}

uint64_t pool_idle_on(struct pool *pool, int device)
{
    latch_take(&pool->lock);

    uint64_t bytes = pool->idle_on[(unsigned)device % TRACE_MAX_DEVICES];

    latch_release(&pool->lock);
    return bytes;
}

void pool_destroy(struct pool *pool)
{
    pool_trim(pool);
    while (pool->by_address)
        remove_node(pool, pool->by_address);
    free(pool);
}
