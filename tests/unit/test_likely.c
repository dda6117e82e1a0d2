/* When a call's Python frames are read, against an interpreter that the test holds. */
#include "collector/stacks/likely.h"

#include "collector/recording/hash.h"
#include "collector/stacks/python.h"
#include "tests/unit/support.h"

enum { SHALLOW = 0x1000, DEEP = 0x2000, LEARNING_ROUNDS = 4 };

#define LINE(number) (UINT64_C(0x9e3779b97f4a7c15) * (number))

static uint64_t script, readings;

uint64_t python_signature(void)
{
    readings++;
    return script;
}

/* A call's stack is its line and depth, so a wrong guess shows. */
static void check(struct likely_call call, uint64_t line, uintptr_t depth)
{
    uint32_t stack = (uint32_t)(depth + line);

    if (call.stack)
        assert_int_equal(call.stack, stack);
    else
        likely_keep((struct likely_call){call.key, stack});
}

static void allocate(uint64_t line, uintptr_t depth)
{
    script = LINE(line);
    check(likely_find_tensor((const void *)depth, false), line, depth);
}

static void launch(uint64_t line)
{
    script = LINE(line);
    check(likely_find_launch((const void *)DEEP, &script, false), line, DEEP);
}

static uint64_t readings_once_learnt(void (*round)(void))
{
    for (int i = 0; i < LEARNING_ROUNDS; i++)
        round();
    readings = 0;
    round();
    return readings;
}

static void two_operators(void)
{
    for (uint64_t line = 1; line <= 2; line++) {
        allocate(line, SHALLOW);
        launch(line);
    }
}

static void an_operators_launch_shares_its_tensors_reading(void **state)
{
    (void)state;
    assert_int_equal(readings_once_learnt(two_operators), 2);
}

static void alike_calls_from_several_lines(void)
{
    allocate(3, SHALLOW);
    allocate(3, SHALLOW);
    allocate(4, SHALLOW);
    launch(5);
    allocate(5, SHALLOW);
    launch(5);
    launch(5);
    launch(6);
}

static void any_other_call_gets_its_own_line(void **state)
{
    (void)state;
    assert_int_equal(readings_once_learnt(alike_calls_from_several_lines), 7);
}

static void frameless(void)
{
    allocate(0, SHALLOW);
    launch(0);
    launch(0);
}

static void a_thread_without_frames_is_read_only_at_a_new_call(void **state)
{
    (void)state;
    assert_int_equal(readings_once_learnt(frameless), 0);
    allocate(7, SHALLOW + DEEP);
    launch(8);
    assert_int_equal(readings, 2);
}

static void launches_before_and_after_a_tensor(void)
{
    launch(9);
    allocate(9, SHALLOW);
    launch(10);
}

static void a_launch_is_not_given_to_a_line_that_launches_before_its_tensor(void **state)
{
    (void)state;
    assert_int_equal(readings_once_learnt(launches_before_and_after_a_tensor), 3);
}

static void a_full_cache_forgets_but_never_confuses(void **state)
{
    enum { KEYS = 100000 };
    uint32_t found = 0;

    (void)state;
    for (uint32_t i = 1; i <= KEYS; i++)
        likely_keep((struct likely_call){hash_pair(i, 0), i, ~i});
    for (uint32_t i = 1; i <= KEYS; i++) {
        struct likely_call call = likely_find(hash_pair(i, 0));

        found += call.stack != 0;
        assert_true(!call.stack || (call.stack == i && call.note == ~i));
    }
    assert_in_range(found, KEYS / 4, KEYS / 2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_operators_launch_shares_its_tensors_reading),
        cmocka_unit_test(any_other_call_gets_its_own_line),
        cmocka_unit_test(a_thread_without_frames_is_read_only_at_a_new_call),
        cmocka_unit_test(a_launch_is_not_given_to_a_line_that_launches_before_its_tensor),
        cmocka_unit_test(a_full_cache_forgets_but_never_confuses),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
