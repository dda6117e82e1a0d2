#include "report/input/sorter.h"

#include "tests/unit/support.h"

enum { EVENTS = 100000 };

struct taken {
    uint64_t count, time, order;
};

static void take(struct sorter *sorter, uint64_t limit, struct taken *taken)
{
    for (const struct record *event; (event = sorter_take(sorter, limit)); taken->count++) {
        uint64_t order = event->kernel.correlation;

        assert_in_range(event->time, taken->time, limit - 1);
        assert_true(event->time > taken->time || order > taken->order);
        taken->time = event->time;
        taken->order = order;
    }
}

static void events_come_out_by_time_and_then_in_file_order(void **state)
{
    uint64_t random = 1;

    (void)state;
    for (uint64_t disorder = 1; disorder <= EVENTS; disorder *= 10) {
        struct sorter sorter = {0};
        struct taken taken = {0};

        for (uint64_t order = 1; order <= EVENTS; order++) {
            struct record event = {RECORD_KERNEL + (uint32_t)random_below(&random, 4),
                                   .kernel = {order / 4 + random_below(&random, disorder),
                                              .queue = random_below(&random, 300), order}};

            *sorter_room(&sorter) = event;
            sorter_add(&sorter, order);
            if (order % 100 == 0)
                take(&sorter, order / 4, &taken);
        }
        take(&sorter, UINT64_MAX, &taken);
        assert_int_equal(taken.count, EVENTS);
        sorter_free(&sorter);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(events_come_out_by_time_and_then_in_file_order),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
