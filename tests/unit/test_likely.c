/* When a call's Python frames are read, against an interpreter that the test holds. */
#include "collector/stacks/likely.h"

#include "collector/recording/trail.h"
#include "collector/stacks/python.h"
#include "tests/unit/support.h"

enum { SHALLOW = 0x1000, DEEP = 0x2000, KERNEL = 1 << 20, LEARNING_ROUNDS = 1000 };

#define LINE(number) (UINT64_C(0x9e3779b97f4a7c15) * (number))

static uint64_t script, readings;

uint64_t python_signature(void)
{
    readings++;
    return script;
}

static void check(struct likely_call call, uintptr_t depth)
{
    assert_int_equal(call.place, depth + script);
    if (!call.note)
        trail_add(call.key);
}

static void allocate(uint64_t line, uintptr_t depth)
{
    script = LINE(line);
    check(likely_follow_tensor((const void *)depth), depth);
}

static void launch(uint64_t line)
{
    script = LINE(line);
    check(likely_follow_launch((const void *)DEEP, KERNEL), DEEP);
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

static void a_thread_without_frames_is_read_only_off_its_trail(void **state)
{
    (void)state;
    assert_int_equal(readings_once_learnt(frameless), 0);
    allocate(7, SHALLOW + DEEP);
    launch(8);
    assert_int_equal(readings, 2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_operators_launch_shares_its_tensors_reading),
        cmocka_unit_test(any_other_call_gets_its_own_line),
        cmocka_unit_test(a_thread_without_frames_is_read_only_off_its_trail),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
