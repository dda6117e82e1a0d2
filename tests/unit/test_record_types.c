#include "report/analyses/analysis.h"
#include "report/rules/rule.h"
#include "tests/unit/support.h"

static void every_number_that_an_event_may_take_has_a_bit_of_its_own(void **unused)
{
    event_set all = ON(EVENT_UNFREED) | ON(EVENT_RELEASED);

    (void)unused;
    for (unsigned type = RECORD_FIRST_EVENT; type < RECORD_EVENTS_END; type++) {
        assert_true(ON(type) != 0 && (all & ON(type)) == 0);
        all |= ON(type);
    }
}

static void every_holder_of_a_set_keeps_the_highest_type(void **unused)
{
    static const struct analysis analysis = {.types = ON(RECORD_EVENTS_END - 1)};
    static const struct rule rule = {.types = ON(RECORD_EVENTS_END - 1)};
    static const struct replay replay = {.types_seen = ON(RECORD_EVENTS_END - 1)};

    (void)unused;
    assert_true((analysis.types & rule.types & replay.types_seen) != 0);
}

/* Digests hold sets. */
static void the_bits_of_format_2_stay_in_place(void **unused)
{
    (void)unused;
    assert_true(ON(EVENT_UNFREED) == 1 && ON(RECORD_ALLOC) == 2 && ON(RECORD_LIMIT) == 1 << 30);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_number_that_an_event_may_take_has_a_bit_of_its_own),
        cmocka_unit_test(every_holder_of_a_set_keeps_the_highest_type),
        cmocka_unit_test(the_bits_of_format_2_stay_in_place),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
