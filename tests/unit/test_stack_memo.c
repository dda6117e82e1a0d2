#include "collector/stacks/stack_memo.h"

#include "collector/stacks/modules.h"
#include "collector/stacks/unwind.h"
#include "tests/unit/team.h"

enum { ROUNDS = 1000 };

struct memo_tally {
    unsigned hits, wrong;
    bool has_script;
};

/* The caller knows which stack this is, as unwinding it would. */
__attribute__((noinline)) static void look_up(uint32_t id, struct memo_tally *tally)
{
    const void *frame = __builtin_frame_address(0);
    uint32_t found = stack_memo_find(frame, (uintptr_t)frame);

    if (!found)
        stack_memo_note(frame, (uintptr_t)frame, id, tally->has_script);
    tally->hits += found != 0;
    tally->wrong += found && found != id;
}

/* Two stacks with their frames at the same addresses, told apart by one return address. */
__attribute__((noinline)) static void from_two_lines(uint32_t first_id, struct memo_tally *tally)
{
    look_up(first_id, tally);
    look_up(first_id + 1, tally);
    __asm__ volatile("");
}

static void *recognize(void *index)
{
    struct memo_tally tally = {0};

    for (volatile int i = 0; i < ROUNDS; i++)
        from_two_lines(1 + 2 * (uint32_t)(uintptr_t)index, &tally);
    return (void *)(uintptr_t)(tally.wrong + (tally.hits < ROUNDS * 3 / 2));
}

static void each_thread_learns_its_own_frequent_stacks(void **state)
{
    (void)state;
    team_run(recognize, TEAM);
}

static void *recognize_in_few_rounds(void *unused)
{
    enum { FEW = 10 };
    struct memo_tally native = {0}, script = {.has_script = true};

    (void)unused;
    for (volatile int i = 0; i < FEW; i++) {
        from_two_lines(1, &native);
        from_two_lines(3, &script);
    }
    return (void *)(uintptr_t)(native.hits || script.wrong || script.hits < FEW);
}

static void a_scripts_stack_is_learned_sooner(void **state)
{
    (void)state;
    team_run(recognize_in_few_rounds, 1);
}

static void *recognize_until_unload(void *unused)
{
    struct memo_tally tallies[3] = {{0}};

    (void)unused;
    for (volatile int i = 0; i < 2 * ROUNDS; i++) {
        if (i == ROUNDS)
            modules_unloaded();
        from_two_lines(1, &tallies[(i >= ROUNDS) + (i > ROUNDS)]);
    }
    return (void *)(uintptr_t)(!tallies[0].hits || tallies[1].hits || !tallies[2].hits);
}

static void stacks_are_learned_anew_once_a_library_is_unloaded(void **state)
{
    (void)state;
    team_run(recognize_until_unload, 1);
}

#define CALL(id) from_two_lines(1 + 2 * (id), &tally)
#define CALL_4(id) (CALL(id), CALL((id) + 1), CALL((id) + 2), CALL((id) + 3))
#define CALL_16(id) (CALL_4(id), CALL_4((id) + 4), CALL_4((id) + 8), CALL_4((id) + 12))

static void *recognize_many_callers(void *unused)
{
    enum { STACKS = 2 * 48 };
    struct memo_tally tally = {0};

    (void)unused;
    for (volatile int i = 0; i < ROUNDS; i++) {
        CALL_16(0);
        CALL_16(16);
        CALL_16(32);
    }
    return (void *)(uintptr_t)(tally.wrong || tally.hits < STACKS * ROUNDS * 9 / 10);
}

static void many_stacks_of_one_depth_are_all_kept(void **state)
{
    (void)state;
    team_run(recognize_many_callers, 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_thread_learns_its_own_frequent_stacks),
        cmocka_unit_test(a_scripts_stack_is_learned_sooner),
        cmocka_unit_test(many_stacks_of_one_depth_are_all_kept),
        cmocka_unit_test(stacks_are_learned_anew_once_a_library_is_unloaded),
    };

    unwind_load();
    return cmocka_run_group_tests(tests, NULL, NULL);
}
