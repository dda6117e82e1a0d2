#include "preload/pool/size_class.h"

#include "tests/unit/support.h"

static uint64_t units(uint64_t bytes, uint64_t unit)
{
    return (bytes + unit - 1) / unit;
}

/* What a thousand such blocks take of the GPU. */
static uint64_t granules_for_many(uint64_t bytes)
{
    uint64_t per_granule = DRIVER_GRANULE / DRIVER_ALIGNMENT / units(bytes, DRIVER_ALIGNMENT);

    return per_granule ? units(1000, per_granule) : 1000 * units(bytes, DRIVER_GRANULE);
}

static void check(uint64_t bytes)
{
    uint64_t class = size_class(bytes);

    if (class < bytes || granules_for_many(class) != granules_for_many(bytes) ||
        size_class(class) != class || size_class(bytes + 1) < class)
        fail_msg("%llu bytes became %llu", (unsigned long long)bytes, (unsigned long long)class);
}

static void no_size_takes_more_room(void **state)
{
    uint64_t random = 1;

    (void)state;
    for (uint64_t bytes = 1; bytes <= 3 * DRIVER_GRANULE; bytes++)
        check(bytes);
    for (int i = 0; i < 100000; i++)
        check(1 + (random_next(&random) >> (16 + random_below(&random, 30))));
}

static void near_sizes_share_a_class(void **state)
{
    (void)state;
    assert_int_equal(size_class(1), 512);
    assert_int_equal(size_class(680 << 10), 680 << 10);
    assert_int_equal(size_class((1 << 20) + 1), (1 << 20) + 512);
    assert_int_equal(size_class(3 << 20), 2 * DRIVER_GRANULE);
    assert_int_equal(size_class((1 << 30) + 1), (1 << 30) + DRIVER_GRANULE);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(no_size_takes_more_room),
        cmocka_unit_test(near_sizes_share_a_class),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
