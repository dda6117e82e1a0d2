#include "collector/recording/ticks.h"
#include "common/util/clock.h"
#include "tests/unit/support.h"

/* Each answer is compared with readings taken around it, so a busy machine cannot fail this. */
static void ticks_follow_the_clock_and_never_go_back(void **state)
{
    enum { SLACK_NS = 1000 };
    uint64_t last = 0;

    (void)state;
    ticks_start();
    for (int i = 0; i < 300000; i++) {
        uint64_t before = clock_now(), now = ticks_now();

        assert_in_range(now, before - SLACK_NS, clock_now() + SLACK_NS);
        assert_true(now >= last);
        last = now;
        if (i % 30000 == 0)
            clock_sleep(NS_PER_MS);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(ticks_follow_the_clock_and_never_go_back)};

    return cmocka_run_group_tests(tests, NULL, NULL);
}
