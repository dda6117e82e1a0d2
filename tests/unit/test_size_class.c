#include "preload/pool/size_class.h"

#include "tests/unit/support.h"

enum { PAGE = 4096 };

static uint64_t granules(uint64_t bytes)
{
    return (bytes + DRIVER_GRANULE - 1) / DRIVER_GRANULE;
}

/* Waste counts from what the driver would have spent anyway: the next multiple of the unit. */
static void check(uint64_t bytes, uint64_t unit)
{
    uint64_t class = size_class(bytes, unit), native = (bytes + unit - 1) / unit * unit;

    if (class < bytes || class % unit || granules(class) != granules(bytes) ||
        size_class(class, unit) != class || size_class(bytes + 1, unit) < class ||
        (bytes > PAGE && class > native && class - bytes > bytes / 4))
        fail_msg("%llu bytes became %llu", (unsigned long long)bytes, (unsigned long long)class);
}

static void every_size_up_to_three_granules(void **state)
{
    (void)state;
    for (uint64_t bytes = 1; bytes <= 3 * DRIVER_GRANULE; bytes++) {
        check(bytes, DRIVER_ALIGNMENT);
        check(bytes, PAGE);
    }
}

static void large_sizes(void **state)
{
    uint64_t random = 1;

    (void)state;
    for (int i = 0; i < 100000; i++)
        check(1 + (random_next(&random) >> (16 + random_below(&random, 30))), DRIVER_ALIGNMENT);
}

static void near_sizes_share_a_class(void **state)
{
    (void)state;
    assert_int_equal(size_class(1, DRIVER_ALIGNMENT), 512);
    assert_int_equal(size_class(1, PAGE), PAGE);
    assert_int_equal(size_class(1000000, DRIVER_ALIGNMENT), 1 << 20);
    assert_int_equal(size_class(950000, DRIVER_ALIGNMENT), 1 << 20);
    assert_int_equal(size_class((1 << 30) + 1, DRIVER_ALIGNMENT), (1 << 30) + DRIVER_GRANULE);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_size_up_to_three_granules),
        cmocka_unit_test(large_sizes),
        cmocka_unit_test(near_sizes_share_a_class),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
