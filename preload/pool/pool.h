/*
 * The caching pool as a data structure. It knows no CUDA: a backend allocates and releases, and
 * the caller waits for the device between pool_claim and pool_keep. Any thread.
 */
#pragma once

#include "preload/pool/pool_block.h"

enum { POOL_OK = 0, POOL_NO_MEMORY = 2 };

/* The pool's lock is never held while one of these runs. */
struct pool_backend {
    /* Allocates `block->extent` bytes and fills in the rest. Returns POOL_OK or any error. */
    int (*allocate)(struct pool_block *block, void *request);
    void (*release)(const struct pool_block *block, enum pool_event why);
    void (*retrying)(const struct pool_block *block);
    void (*abandoned)(void); /* may be NULL */
};

struct pool_limits {
    uint64_t idle_bytes;
    uint64_t idle_host_bytes; /* managed and pinned blocks together */
    uint64_t idle_ns;
};

enum pool_state { POOL_UNKNOWN, POOL_IDLE, POOL_LIVE };

struct pool_span {
    uint64_t address, bytes;
    int device;
    uint32_t memory;
};

struct pool;

struct pool *pool_create(const struct pool_backend *backend, const struct pool_limits *limits);
void pool_destroy(struct pool *pool);

/*
 * From now on the pool knows no block and keeps none, and its idle blocks are never released. It
 * does this by itself if it cannot take its lock.
 */
void pool_abandon(struct pool *pool);
bool pool_is_abandoned(const struct pool *pool);

enum pool_offer { POOL_HAS_NONE, POOL_TAKEN, POOL_NOT_READY };

/*
 * Hands out an idle block with `block->key` whose ticket is at most `ready`, to be shown as
 * `block->bytes`. If that leaves only unfilled blocks of the key, some are put into `batch`, which
 * may be NULL. The caller starts to fill those, and then gives their ticket to pool_filling.
 */
enum pool_offer pool_take(struct pool *pool, struct pool_block *block, uint64_t ready,
                          struct pool_batch *batch);
void pool_filling(struct pool *pool, const struct pool_batch *batch, uint64_t ticket);

/* An allocation has spent this long on fills. A key for which that adds up gets spare blocks. */
void pool_note_wait(struct pool *pool, const struct pool_key *key, uint64_t ns);

/* The first is a cheap hint. The second makes a batch for `key->context`, and completes the key. */
bool pool_has_spares_to_fill(const struct pool *pool);
bool pool_gather_spares(struct pool *pool, struct pool_key *key, struct pool_batch *batch);

/* Gets a new block: at its capacity, again after emptying the pool, then at its exact size. */
int pool_allocate(struct pool *pool, struct pool_block *block, void *request);

/*
 * The start of a free. On POOL_LIVE the caller has the block and must keep or forget it;
 * `is_reusable` then says whether it may be kept, and `frees` counts the frees of its key.
 * `kinds` has a bit for each enum memory_kind that this free accepts.
 */
enum pool_state pool_claim(struct pool *pool, uint64_t address, unsigned kinds,
                           struct pool_block *block, uint64_t *frees);

/*
 * Makes the claimed block at that address idle, with that ticket. Returns false if the pool is
 * abandoned, or the granule was vacated meanwhile. The caller must then release the block.
 */
bool pool_keep(struct pool *pool, const struct pool_block *block, uint64_t now);
void pool_forget(struct pool *pool, uint64_t address);

/*
 * The driver has got back a packed block with its bytes in it, and clears them only once its whole
 * granule is free. So the pool keeps no block there from now on, until the granule has emptied.
 */
void pool_vacate(struct pool *pool, const struct pool_block *stale);

/* Makes a forgotten block live again, after the driver has refused to free it. */
void pool_adopt(struct pool *pool, const struct pool_block *block);

/*
 * Swaps a claimed block for a new one from the backend. Returns its address, or 0 if none. Only
 * between pool_begin_release and pool_end_release.
 */
uint64_t pool_renew(struct pool *pool, uint64_t address);

/* The block whose extent holds `address`. */
enum pool_state pool_find(struct pool *pool, uint64_t address, struct pool_block *block);

/* The same for what a copy needs to know, at a fraction of the cost while no block is freed. */
enum pool_state pool_find_span(struct pool *pool, uint64_t address, struct pool_span *span);

void pool_forbid_reuse(struct pool *pool, uint64_t address);

/* Releases every idle block. Returns false if the pool has never had one. */
bool pool_trim(struct pool *pool);

bool pool_has_expired(struct pool *pool, uint64_t now);
void pool_expire(struct pool *pool, uint64_t now);

/* Forgets a dead context's blocks. Idle ones reach the backend as POOL_DROPPED. */
void pool_drop_context(struct pool *pool, uint64_t context);

/*
 * Around a call that may end a context. Until pool_drop_context, the pool would release blocks that
 * the driver has already freed. The pause waits, with a limit, for releases in progress.
 */
void pool_pause_releases(struct pool *pool);
void pool_resume_releases(struct pool *pool);

/* Around work that no context may end during. False, at once, if releases are paused. They nest. */
bool pool_begin_release(struct pool *pool);
void pool_end_release(struct pool *pool);

/* Idle device and managed bytes on one device. */
uint64_t pool_idle_on(struct pool *pool, int device);
