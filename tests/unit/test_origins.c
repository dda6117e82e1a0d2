#include "collector/cupti/origins.h"

#include "tests/unit/team.h"

enum { REMEMBERED = 1 << 18, FIRST_RACING = 1000, RACING = 4 * REMEMBERED };

static _Atomic uint32_t stored;

static struct origin origin_of(uint32_t correlation)
{
    return (struct origin){.time = correlation,
                           .stack = correlation * 3,
                           .scope = correlation * 5 % 100000,
                           .name = correlation * 7,
                           .is_hidden = correlation / REMEMBERED % 2};
}

static void store(uint32_t correlation)
{
    struct origin origin = origin_of(correlation);

    origins_store(correlation, &origin);
}

static void the_oldest_launch_without_a_record_is_found(void **state)
{
    struct origin origin;

    (void)state;
    assert_false(origins_oldest_unsettled(&origin));
    for (uint32_t correlation = 1; correlation <= 3; correlation++)
        store(correlation);
    origins_settle(1);
    origins_settle(3);
    assert_true(origins_oldest_unsettled(&origin));
    assert_int_equal(origin.time, 2);
    assert_false(origins_are_backed_up(UINT64_MAX));
    origins_settle(2);
    assert_false(origins_oldest_unsettled(&origin));
    assert_true(origins_find(2, &origin));
    assert_false(origins_find(4, &origin));
}

/* The readers ask for the call whose slot is about to be overwritten. */
static void *store_or_find(void *index)
{
    uintptr_t torn = 0;

    for (uint32_t i = FIRST_RACING; !index && i <= RACING; stored = i++)
        store(i);
    for (uint32_t newest; (newest = stored) < RACING;) {
        uint32_t correlation = newest + 1 - REMEMBERED;
        struct origin found, expected = origin_of(correlation);

        torn += origins_find(correlation, &found) &&
                (found.time != expected.time || found.stack != expected.stack ||
                 found.scope != expected.scope || found.name != expected.name ||
                 found.is_hidden != expected.is_hidden);
    }
    return (void *)torn;
}

static void an_overwritten_origin_is_missed_and_never_torn(void **state)
{
    struct origin origin;

    (void)state;
    team_run(store_or_find, 3);
    assert_false(origins_find(RACING - REMEMBERED, &origin));
    assert_true(origins_find(RACING - REMEMBERED + 1, &origin));
    assert_true(origins_oldest_unsettled(&origin));
    assert_true(origins_are_backed_up(UINT64_MAX));
    assert_false(origins_are_backed_up(0));
}

static void *launch_many(void *index)
{
    static const char kernels[TEAM];
    const void *own = &kernels[(uintptr_t)index];
    unsigned first = 0, later = 0;

    for (int i = 0; i < 8; i++)
        first += origins_is_first_launch(own);
    for (int i = 0; i < 1000; i++)
        later += origins_is_first_launch(own);
    return (void *)(uintptr_t)(first != 8 || later);
}

static void each_kernel_has_eight_first_launches(void **state)
{
    (void)state;
    team_run(launch_many, TEAM);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_oldest_launch_without_a_record_is_found),
        cmocka_unit_test(an_overwritten_origin_is_missed_and_never_torn),
        cmocka_unit_test(each_kernel_has_eight_first_launches),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
