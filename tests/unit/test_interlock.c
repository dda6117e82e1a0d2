#include "preload/driver/interlock.h"

#include "common/util/clock.h"
#include "preload/driver/driver.h"
#include "tests/unit/team.h"

enum { CLOSINGS = 300 };

#define LONG_NS (60 * NS_PER_S)

/* The interlock asks the driver only about streams, which these tests do not have. */
struct driver driver;

/* Plain memory, so ThreadSanitizer objects unless the interlock orders the threads. */
static uint64_t submitted[TEAM];
static atomic_bool is_over;

static uint64_t total_submitted(void)
{
    uint64_t total = 0;

    for (size_t i = 0; i < TEAM; i++)
        total += submitted[i];
    return total;
}

static uintptr_t close_repeatedly(void)
{
    uintptr_t wrong = 0;

    for (int i = 0; i < CLOSINGS && !(wrong += !interlock_close(LONG_NS, LONG_NS)); i++) {
        uint64_t before = total_submitted();

        clock_sleep(50 * NS_PER_US);
        wrong += total_submitted() != before || !interlock_has_held();
        interlock_open();
        clock_sleep(50 * NS_PER_US);
    }
    is_over = true;
    return wrong;
}

static void *submit_or_close(void *index)
{
    if (!index)
        return (void *)close_repeatedly();
    do {
        interlock_enter_submit();
        submitted[(uintptr_t)index]++;
        interlock_leave_submit();
        clock_sleep(NS_PER_US);
    } while (!is_over);
    return NULL;
}

static void no_work_passes_a_closed_interlock(void **state)
{
    (void)state;
    team_run(submit_or_close, TEAM);
    assert_true(total_submitted() >= TEAM - 1);
}

static void *submit_once(void *unused)
{
    interlock_enter_submit();
    interlock_leave_submit();
    return unused;
}

static void work_is_held_only_so_long_and_the_closer_learns_of_it(void **state)
{
    (void)state;
    assert_true(interlock_close(0, NS_PER_MS));
    assert_false(interlock_close(0, NS_PER_MS));
    team_run(submit_once, 1);
    assert_false(interlock_has_held());
    interlock_open();
}

static void captures_keep_waits_out_and_outlast_a_long_one(void **state)
{
    (void)state;
    assert_true(interlock_enter_wait());
    interlock_capture_begins();
    interlock_leave_wait();
    assert_false(interlock_enter_wait());
    assert_false(interlock_close(0, LONG_NS));
    interlock_capture_ended();
    assert_true(interlock_enter_wait());
    interlock_leave_wait();
}

static void a_thread_that_jumped_out_stops_counting(void **state)
{
    (void)state;
    interlock_enter_submit();
    assert_false(interlock_close(NS_PER_MS, LONG_NS));
    interlock_leave_all();
    interlock_leave_all();
    assert_true(interlock_close(0, LONG_NS));
    interlock_open();
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(no_work_passes_a_closed_interlock),
        cmocka_unit_test(work_is_held_only_so_long_and_the_closer_learns_of_it),
        cmocka_unit_test(captures_keep_waits_out_and_outlast_a_long_one),
        cmocka_unit_test(a_thread_that_jumped_out_stops_counting),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
