#include "collector/cupti/overlaps.h"

#include "tests/unit/support.h"

static void a_dependent_kernel_starts_when_the_one_before_it_ends(void **state)
{
    (void)state;
    assert_int_equal(overlaps_own_start(1, 7, 100, 300), 100);
    assert_int_equal(overlaps_own_start(1, 7, 105, 304), 300);
    assert_int_equal(overlaps_own_start(1, 7, 110, 500), 304);
    assert_int_equal(overlaps_own_start(1, 7, 501, 600), 501);
}

static void other_streams_and_contexts_overlap_freely(void **state)
{
    (void)state;
    assert_int_equal(overlaps_own_start(2, 8, 100, 300), 100);
    assert_int_equal(overlaps_own_start(2, 9, 105, 304), 105);
    assert_int_equal(overlaps_own_start(3, 8, 110, 305), 110);
}

static void a_kernel_that_ends_first_or_is_read_late_keeps_its_time(void **state)
{
    (void)state;
    assert_int_equal(overlaps_own_start(4, 10, 100, 300), 100);
    assert_int_equal(overlaps_own_start(4, 10, 105, 200), 105);
    assert_int_equal(overlaps_own_start(4, 10, 20, 90), 20);
    assert_int_equal(overlaps_own_start(4, 10, 210, 310), 300);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_dependent_kernel_starts_when_the_one_before_it_ends),
        cmocka_unit_test(other_streams_and_contexts_overlap_freely),
        cmocka_unit_test(a_kernel_that_ends_first_or_is_read_late_keeps_its_time),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
