/* The estimates of when launches returned, against a clock that the test holds. */
#include "preload/light/returns.h"

#include "collector/recording/recorder.h"
#include "tests/unit/support.h"

enum { LAUNCHES = 100000, SHORTEST_CALL = 3000, SPREAD = 2000, STALL = 2000000 };

struct profiled_process process;

static uint64_t now = 1, seed = 1, readings;

uint64_t ticks_now(void)
{
    readings++;
    return now;
}

/* Returns by how much the answer was late. */
static int64_t launch(uint64_t stall_ns)
{
    uint64_t called = now += 10000;

    now += SHORTEST_CALL + random_below(&seed, SPREAD) + stall_ns;
    return (int64_t)(returns_time(called) - now);
}

static void check_steady_calls(void)
{
    int64_t total = 0;

    readings = 0;
    for (int i = 0; i < LAUNCHES; i++) {
        int64_t late = launch(0);

        assert_true(late > -SPREAD && late < SPREAD);
        total += late;
    }
    assert_in_range(readings, LAUNCHES / 32, LAUNCHES / 8);
    assert_true(total / LAUNCHES > -SPREAD / 50 && total / LAUNCHES < SPREAD / 50);
}

static void steady_calls_are_estimated_without_bias(void **state)
{
    (void)state;
    check_steady_calls();
}

static void stalls_that_recur_are_soon_all_measured(void **state)
{
    enum { STEP = 1024, STEPS = 1000 };
    unsigned missed = 0;

    (void)state;
    for (int i = 0; i < STEP * STEPS; i++)
        missed += launch(i % STEP ? 0 : STALL) < -STALL / 2;
    assert_in_range(missed, 0, STEPS / 10);
    for (int i = 0; i < LAUNCHES; i++)
        launch(0);
    check_steady_calls();
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(steady_calls_are_estimated_without_bias),
        cmocka_unit_test(stalls_that_recur_are_soon_all_measured),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
