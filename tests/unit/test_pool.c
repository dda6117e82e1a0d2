/* The pool's rules, one at a time. test_pool_model.c tries them all at once. */
#include "preload/pool/pool.h"

#include "tests/unit/support.h"

enum { UNIT = 1024, ANY_KIND = 7, IDLE_NS = 1000, OTHER_ERROR = 700 };

static struct pool *pool;
static struct backend {
    uint64_t room, next_address, releases, last_released, retries;
    enum pool_event why;
    int error;
} backend;

static int allocate(struct pool_block *block, void *request)
{
    (void)request;
    if (backend.error || block->extent > backend.room)
        return backend.error ? backend.error : POOL_NO_MEMORY;
    backend.room -= block->extent;
    block->address = backend.next_address += 1 << 20;
    return POOL_OK;
}

static void release(const struct pool_block *block, enum pool_event why)
{
    backend.room += block->extent;
    backend.releases++;
    backend.last_released = block->address;
    backend.why = why;
}

static void retrying(const struct pool_block *block)
{
    (void)block;
    backend.retries++;
}

static int set_up(void **state)
{
    (void)state;
    backend = (struct backend){.room = 100 * UNIT};
    pool = pool_create(&(struct pool_backend){allocate, release, retrying},
                       &(struct pool_limits){4 * UNIT, UNIT, IDLE_NS});
    return !pool;
}

static int tear_down(void **state)
{
    (void)state;
    pool_destroy(pool);
    return 0;
}

static struct pool_block request(uint64_t capacity, enum memory_kind memory)
{
    return (struct pool_block){
        {1, capacity, 0, memory}, .bytes = capacity - 1, .is_reusable = true};
}

static uint64_t get(uint64_t capacity, enum memory_kind memory)
{
    struct pool_block block = request(capacity, memory);

    if (pool_take(pool, &block, 0, NULL) != POOL_TAKEN)
        assert_int_equal(pool_allocate(pool, &block, NULL), POOL_OK);
    return block.address;
}

static bool claim(uint64_t address)
{
    struct pool_block block;
    uint64_t frees;

    assert_int_equal(pool_claim(pool, address, ANY_KIND, &block, &frees), POOL_LIVE);
    return block.is_reusable;
}

static uint64_t put(uint64_t address, uint64_t now)
{
    assert_true(claim(address));
    pool_keep(pool, &(struct pool_block){.address = address}, now);
    return address;
}

static void only_an_equal_key_gets_an_idle_block(void **state)
{
    static const struct pool_key others[] = {
        {2, UNIT}, {1, 2 * UNIT}, {1, UNIT, 1}, {1, UNIT, 0, MEMORY_PINNED}, {1, UNIT, 0, 0, 1}};
    uint64_t address = put(get(UNIT, MEMORY_DEVICE), 0);
    struct pool_block block = {{1, UNIT}, .bytes = 1000};

    (void)state;
    for (size_t i = 0; i < LENGTH(others); i++)
        assert_int_equal(pool_take(pool, &(struct pool_block){others[i]}, 0, NULL), POOL_HAS_NONE);
    assert_int_equal(pool_take(pool, &block, 0, NULL), POOL_TAKEN);
    assert_int_equal(block.address, address);
    assert_int_equal(block.bytes, 1000);
    assert_int_equal(pool_take(pool, &block, 0, NULL), POOL_HAS_NONE);
}

static void a_block_waits_for_its_ticket(void **state)
{
    uint64_t older = get(UNIT, MEMORY_DEVICE), newer = get(UNIT, MEMORY_DEVICE);
    struct pool_block block = request(UNIT, MEMORY_DEVICE);

    (void)state;
    assert_true(claim(older) && claim(newer));
    pool_keep(pool, &(struct pool_block){.address = older, .ticket = 1}, 0);
    pool_keep(pool, &(struct pool_block){.address = newer, .ticket = 2}, 0);
    assert_int_equal(pool_take(pool, &block, 0, NULL), POOL_NOT_READY);
    assert_int_equal(pool_take(pool, &block, 1, NULL), POOL_TAKEN);
    assert_int_equal(block.address, older);
    assert_int_equal(pool_take(pool, &block, 1, NULL), POOL_NOT_READY);
    assert_int_equal(pool_take(pool, &block, 2, NULL), POOL_TAKEN);
    assert_int_equal(block.address, newer);
}

static void put_unfilled(uint64_t address)
{
    assert_true(claim(address));
    pool_keep(pool, &(struct pool_block){.address = address, .ticket = POOL_UNFILLED}, 0);
}

static void taking_the_last_filled_block_starts_the_next_fills(void **state)
{
    uint64_t filled = get(UNIT, MEMORY_DEVICE), used = get(UNIT, MEMORY_DEVICE);
    struct pool_block block = request(UNIT, MEMORY_DEVICE);
    struct pool_batch batch = {0};

    (void)state;
    put(filled, 0);
    put_unfilled(used);
    assert_int_equal(pool_take(pool, &block, 0, &batch), POOL_TAKEN);
    assert_int_equal(block.address, filled);
    assert_int_equal(batch.count, 1);
    assert_int_equal(batch.blocks[0].address, used);
    assert_int_equal(pool_take(pool, &block, 7, NULL), POOL_NOT_READY);
    pool_filling(pool, &batch, 7);
    assert_int_equal(pool_take(pool, &block, 7, NULL), POOL_TAKEN);
    assert_int_equal(block.address, used);
}

static void a_key_that_keeps_waiting_gets_a_batch_of_blocks(void **state)
{
    struct pool_block block = request(UNIT / POOL_BATCH / 2, MEMORY_DEVICE);
    struct pool_batch batch = {0};
    size_t blocks = 1;

    (void)state;
    put_unfilled(get(block.key.capacity, MEMORY_DEVICE));
    for (int i = 0; i < 1000; i++)
        pool_note_wait(pool, &block.key, 10000);
    for (; pool_take(pool, &block, 0, &batch) == POOL_HAS_NONE; blocks++)
        put_unfilled(get(block.key.capacity, MEMORY_DEVICE));
    assert_int_equal(blocks, POOL_BATCH);
    assert_int_equal(batch.count, POOL_BATCH);
    pool_filling(pool, &batch, 1);
    assert_int_equal(pool_take(pool, &block, 1, NULL), POOL_TAKEN);
    put_unfilled(block.address);

    struct pool_key own = {.context = 1}, other = {.context = 2};

    batch.count = 0;
    assert_true(pool_has_spares_to_fill(pool));
    assert_false(pool_gather_spares(pool, &other, &batch));
    assert_true(pool_gather_spares(pool, &own, &batch));
    assert_int_equal(batch.blocks[0].address, block.address);
    pool_filling(pool, &batch, 2);
}

static void double_frees_and_wrong_frees_are_told_apart(void **state)
{
    uint64_t address = get(UNIT, MEMORY_DEVICE), frees;
    struct pool_block block;

    (void)state;
    assert_int_equal(pool_claim(pool, address + 1, ANY_KIND, &block, &frees), POOL_UNKNOWN);
    assert_int_equal(pool_claim(pool, address, 1 << MEMORY_PINNED, &block, &frees), POOL_UNKNOWN);
    claim(address);
    assert_int_equal(pool_claim(pool, address, ANY_KIND, &block, &frees), POOL_IDLE);
    pool_keep(pool, &(struct pool_block){.address = address}, 0);
    assert_int_equal(pool_claim(pool, address, ANY_KIND, &block, &frees), POOL_IDLE);
}

static void the_oldest_goes_first_past_a_limit(void **state)
{
    uint64_t oldest = put(get(2 * UNIT, MEMORY_DEVICE), 1),
             pinned = put(get(UNIT, MEMORY_PINNED), 2);

    (void)state;
    put(get(UNIT, MEMORY_MANAGED), 3);
    assert_int_equal(backend.last_released, pinned);
    put(get(3 * UNIT, MEMORY_DEVICE), 4);
    assert_int_equal(backend.last_released, oldest);
    assert_int_equal(backend.why, POOL_EVICTED);
    assert_int_equal(backend.releases, 2);
    assert_int_equal(pool_idle_on(pool, 0), 4 * UNIT);
}

static void long_idle_blocks_expire(void **state)
{
    uint64_t address = put(get(UNIT, MEMORY_DEVICE), 5);

    (void)state;
    assert_false(pool_has_expired(pool, 5 + IDLE_NS));
    assert_true(pool_has_expired(pool, 6 + IDLE_NS));
    pool_expire(pool, 6 + IDLE_NS);
    assert_int_equal(backend.last_released, address);
    assert_int_equal(backend.why, POOL_EXPIRED);
}

static void marked_and_oversized_blocks_are_not_reusable(void **state)
{
    uint64_t marked = get(UNIT, MEMORY_DEVICE);

    (void)state;
    pool_forbid_reuse(pool, marked + UNIT - 1);
    assert_false(claim(marked));
    assert_false(claim(get(5 * UNIT, MEMORY_DEVICE)));
    assert_false(claim(get(2 * UNIT, MEMORY_PINNED)));
}

static void neither_idle_blocks_nor_padding_cause_a_failure(void **state)
{
    struct pool_block block = request(50 * UNIT, MEMORY_DEVICE);

    (void)state;
    put(get(UNIT, MEMORY_DEVICE), 0);
    backend.room = 49 * UNIT - 1;
    assert_int_equal(pool_allocate(pool, &block, NULL), POOL_OK);
    assert_int_equal(backend.why, POOL_TRIMMED);
    assert_int_equal(backend.retries, 2);
    assert_int_equal(block.extent, 50 * UNIT - 1);
    assert_int_equal(block.key.capacity, block.extent);
}

static void another_error_is_returned_at_once(void **state)
{
    struct pool_block block = request(2 * UNIT, MEMORY_DEVICE);

    (void)state;
    put(get(UNIT, MEMORY_DEVICE), 0);
    backend.error = OTHER_ERROR;
    assert_int_equal(pool_allocate(pool, &block, NULL), OTHER_ERROR);
    assert_int_equal(backend.retries + backend.releases, 0);
}

static void a_range_that_the_backend_hands_out_again_replaces_the_old_block(void **state)
{
    uint64_t address = put(get(UNIT, MEMORY_DEVICE), 0);

    (void)state;
    backend.next_address = 0;
    assert_int_equal(get(2 * UNIT, MEMORY_DEVICE), address);
    assert_int_not_equal(get(UNIT, MEMORY_DEVICE), address);
    assert_int_equal(pool_idle_on(pool, 0), 0);
}

static void nothing_is_released_while_a_context_may_be_ending(void **state)
{
    (void)state;
    put(get(UNIT, MEMORY_DEVICE), 0);
    pool_pause_releases(pool);
    assert_false(pool_begin_release(pool));
    pool_expire(pool, 2 * IDLE_NS);
    assert_int_equal(backend.releases, 0);
    pool_resume_releases(pool);
    pool_expire(pool, 2 * IDLE_NS);
    assert_int_equal(backend.releases, 1);
}

static void a_span_is_forgotten_with_its_block(void **state)
{
    uint64_t address = get(UNIT, MEMORY_DEVICE);
    struct pool_span span;

    (void)state;
    assert_int_equal(pool_find_span(pool, address, &span), POOL_LIVE);
    put(address, 0);
    assert_int_equal(pool_find_span(pool, address, &span), POOL_IDLE);
    assert_int_equal(get(UNIT, MEMORY_DEVICE), address);
    assert_int_equal(pool_find_span(pool, address, &span), POOL_LIVE);
    claim(address);
    pool_forget(pool, address);
    assert_int_equal(pool_find_span(pool, address, &span), POOL_UNKNOWN);
}

static void an_abandoned_pool_knows_and_keeps_nothing(void **state)
{
    uint64_t claimed = get(UNIT, MEMORY_DEVICE), idle = put(get(UNIT, MEMORY_DEVICE), 0);
    struct pool_block block = request(UNIT, MEMORY_DEVICE);

    (void)state;
    claim(claimed);
    pool_abandon(pool);
    assert_false(pool_keep(pool, &(struct pool_block){.address = claimed}, 0));
    assert_int_equal(pool_take(pool, &block, 0, NULL), POOL_HAS_NONE);
    assert_int_equal(pool_find(pool, idle, &block), POOL_UNKNOWN);
    pool_trim(pool);
    assert_int_equal(backend.releases, 0);
}

#define POOL_TEST(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        POOL_TEST(only_an_equal_key_gets_an_idle_block),
        POOL_TEST(a_block_waits_for_its_ticket),
        POOL_TEST(taking_the_last_filled_block_starts_the_next_fills),
        POOL_TEST(a_key_that_keeps_waiting_gets_a_batch_of_blocks),
        POOL_TEST(double_frees_and_wrong_frees_are_told_apart),
        POOL_TEST(the_oldest_goes_first_past_a_limit),
        POOL_TEST(long_idle_blocks_expire),
        POOL_TEST(marked_and_oversized_blocks_are_not_reusable),
        POOL_TEST(neither_idle_blocks_nor_padding_cause_a_failure),
        POOL_TEST(nothing_is_released_while_a_context_may_be_ending),
        POOL_TEST(a_span_is_forgotten_with_its_block),
        POOL_TEST(an_abandoned_pool_knows_and_keeps_nothing),
        POOL_TEST(another_error_is_returned_at_once),
        POOL_TEST(a_range_that_the_backend_hands_out_again_replaces_the_old_block),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
