/*
 * Random operations against a backend that knows who holds each block, reuses addresses, runs out
 * of memory and fails at random. Its books use relaxed atomics, so they hide no race in the pool.
 */
#include "preload/pool/pool.h"

#include "tests/unit/support.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

enum { THREADS = 4, HELD = 24, SLOTS = 512, SLOT_SHIFT = 20, DEVICES = 2, OTHER_ERROR = 700 };
enum {
    UNIT = 4096,
    SIZES = 4,
    LARGEST = SIZES * UNIT,
    IDLE_LIMIT = 60 * UNIT,
    HOST_LIMIT = 30 * UNIT
};
enum holder { BACKEND, POOL, PROGRAM };

/* cmocka's assertions belong to the main thread. */
#define REQUIRE(condition) ((condition) ? (void)0 : give_up(#condition, __LINE__))
#define ADD(counter, amount) atomic_fetch_add_explicit(&(counter), amount, memory_order_relaxed)

struct actor {
    pthread_t thread;
    uint64_t seed, operations, own_context, hits, failures;
    bool is_alone;
    struct pool_block held[HELD];
};

static struct pool *pool;
static _Atomic int holders[SLOTS];
static _Atomic uint64_t contexts[SLOTS], in_use, clock_ns, releases[POOL_EVENTS], retries;
/* What the pool holds, by device; pinned memory comes last. */
static _Atomic uint64_t idle_on[DEVICES + 1], idle_host;
static uint64_t room;
static _Thread_local uint64_t dice;

static void give_up(const char *condition, int line)
{
    fprintf(stderr, "%s:%d: not true: %s\n", __FILE__, line, condition);
    abort();
}

static size_t slot_of(const struct pool_block *block)
{
    return (block->address >> SLOT_SHIFT) - 1;
}

static bool try_move(const struct pool_block *block, int from, int to)
{
    uint64_t to_pool = to == POOL ? block->extent : from == POOL ? -block->extent : 0;

    if (!atomic_compare_exchange_strong_explicit(&holders[slot_of(block)], &from, to,
                                                 memory_order_relaxed, memory_order_relaxed))
        return false;
    ADD(in_use, to == BACKEND ? -block->extent : from == BACKEND ? block->extent : 0);
    ADD(idle_on[block->key.memory == MEMORY_PINNED ? DEVICES : block->device], to_pool);
    ADD(idle_host, block->key.memory == MEMORY_DEVICE ? 0 : to_pool);
    return true;
}

static int allocate(struct pool_block *block, void *request)
{
    uint64_t roll = random_below(&dice, 200);

    (void)request;
    if (roll == 0)
        return OTHER_ERROR;
    if (roll == 1 || ADD(in_use, 0) + block->extent > room)
        return POOL_NO_MEMORY;
    do
        block->address = (1 + random_below(&dice, SLOTS)) << SLOT_SHIFT;
    while (!try_move(block, BACKEND, PROGRAM));
    atomic_store_explicit(&contexts[slot_of(block)], block->key.context, memory_order_relaxed);
    return POOL_OK;
}

static void release(const struct pool_block *block, enum pool_event why)
{
    REQUIRE(try_move(block, why == POOL_RENEWED ? PROGRAM : POOL, BACKEND));
    ADD(releases[why], 1);
}

static void retrying(const struct pool_block *block)
{
    (void)block;
    ADD(retries, 1);
}

static void obtain(struct actor *actor, struct pool_block *block)
{
    uint64_t context = random_below(&dice, 8) ? random_below(&dice, DEVICES) : actor->own_context;
    uint64_t capacity = (1 + random_below(&dice, SIZES)) * UNIT;
    uint64_t bytes = capacity - random_below(&dice, 4);
    uint32_t memory = (uint32_t)random_below(&dice, MEMORY_KINDS);

    *block = (struct pool_block){{context, capacity, 0, memory},
                                 .bytes = bytes,
                                 .device = (int)(context % DEVICES),
                                 .is_reusable = true};
    if (pool_take(pool, block, 0, NULL) == POOL_TAKEN) {
        REQUIRE(try_move(block, POOL, PROGRAM));
        actor->hits++;
    } else if (pool_allocate(pool, block, NULL) != POOL_OK) {
        block->address = 0;
        actor->failures++;
        return;
    }
    REQUIRE(ADD(contexts[slot_of(block)], 0) == context && block->key.memory == memory);
    REQUIRE(block->bytes == bytes && block->extent >= bytes && block->is_reusable);
}

static void give_back(struct pool_block *block)
{
    struct pool_block claimed;
    uint64_t frees;

    REQUIRE(pool_claim(pool, block->address, 1U << block->key.memory, &claimed, &frees) ==
            POOL_LIVE);
    REQUIRE(claimed.is_reusable == block->is_reusable && claimed.extent == block->extent);
    if (!claimed.is_reusable) {
        pool_forget(pool, block->address);
        REQUIRE(try_move(block, PROGRAM, BACKEND));
    } else if (random_below(&dice, 50) || (block->address = pool_renew(pool, block->address))) {
        REQUIRE(try_move(block, PROGRAM, POOL));
        pool_keep(pool, block, ADD(clock_ns, 1));
    }
    block->address = 0;
}

static void end_context(struct actor *actor)
{
    pool_drop_context(pool, actor->own_context);
    for (struct pool_block *block = actor->held; block < actor->held + HELD; block++) {
        if (block->address && block->key.context == actor->own_context) {
            REQUIRE(try_move(block, PROGRAM, BACKEND));
            block->address = 0;
        }
    }
}

static void act(struct actor *actor)
{
    struct pool_block *block = &actor->held[random_below(&dice, HELD)], found;
    uint64_t roll = random_below(&dice, 2000);

    if (roll == 0) {
        pool_trim(pool);
    } else if (roll == 1) {
        end_context(actor);
    } else if (roll < 10) {
        pool_expire(pool, ADD(clock_ns, 30));
    } else if (!block->address) {
        obtain(actor, block);
    } else if (roll < 40) {
        pool_forbid_reuse(pool, block->address + 1);
        block->is_reusable = false;
    } else if (roll < 100) {
        REQUIRE(pool_find(pool, block->address + block->extent - 1, &found) == POOL_LIVE);
        REQUIRE(found.address == block->address && found.bytes == block->bytes);

        struct pool_span span;

        REQUIRE(pool_find_span(pool, block->address, &span) == POOL_LIVE);
        REQUIRE(span.address == block->address && span.bytes == block->bytes);
        REQUIRE(span.memory == block->key.memory && span.device == found.device);
    } else {
        give_back(block);
    }
}

static void check_books(void)
{
    REQUIRE(pool_idle_on(pool, 0) == idle_on[0] && pool_idle_on(pool, 1) == idle_on[1]);
    REQUIRE(idle_on[0] + idle_on[1] + idle_on[DEVICES] <= IDLE_LIMIT && idle_host <= HOST_LIMIT);
}

static void *run_actor(void *argument)
{
    struct actor *actor = argument;

    dice = actor->seed;
    for (uint64_t i = 0; i < actor->operations; i++) {
        act(actor);
        if (actor->is_alone)
            check_books();
        else if (i % 16 == 0) /* Each thread may be between keeping a block and evicting for it. */
            REQUIRE(pool_idle_on(pool, 0) <= IDLE_LIMIT + THREADS * LARGEST);
    }
    for (struct pool_block *block = actor->held; block < actor->held + HELD; block++)
        if (block->address)
            give_back(block);
    return NULL;
}

static void run_model(size_t threads, uint64_t operations)
{
    struct actor actors[THREADS] = {0};
    uint64_t hits = 0, failures = 0;

    room = threads * HELD * LARGEST / 3 + IDLE_LIMIT;
    pool = pool_create(&(struct pool_backend){allocate, release, retrying},
                       &(struct pool_limits){IDLE_LIMIT, HOST_LIMIT, 100});
    for (size_t i = 0; i < threads; i++) {
        actors[i] =
            (struct actor){.seed = i + 1, operations, DEVICES + i, .is_alone = threads == 1};
        assert_int_equal(pthread_create(&actors[i].thread, NULL, run_actor, &actors[i]), 0);
    }
    for (size_t i = 0; i < threads; i++) {
        pthread_join(actors[i].thread, NULL);
        hits += actors[i].hits;
        failures += actors[i].failures;
    }
    check_books();
    pool_destroy(pool);
    assert_int_equal(in_use, 0);
    for (size_t slot = 0; slot < SLOTS; slot++)
        assert_int_equal(holders[slot], BACKEND);

    /* A run that missed one of these paths would prove nothing about it. */
    assert_true(hits > operations / 10 && failures && atomic_exchange(&retries, 0));
    for (int why = 0; why < POOL_EVENTS; why++)
        assert_true(why == POOL_RETRIED || atomic_exchange(&releases[why], 0));
}

static void one_thread_keeps_exact_books_after_every_operation(void **state)
{
    (void)state;
    run_model(1, 300000);
}

static void several_threads_never_share_or_lose_a_block(void **state)
{
    (void)state;
    run_model(THREADS, 750000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(one_thread_keeps_exact_books_after_every_operation),
        cmocka_unit_test(several_threads_never_share_or_lose_a_block),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
