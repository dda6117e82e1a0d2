#include "common/util/lock.h"

#include "common/util/clock.h"
#include "tests/unit/team.h"

enum { ROUNDS = 100000 };

#define AT_ONCE_NS (500 * NS_PER_MS)

static struct lock lock;
static uint64_t counter;

static void *count(void *unused)
{
    for (int i = 0; i < ROUNDS; i++) {
        if (!lock_take(&lock))
            return (void *)1;
        counter++;
        lock_release(&lock);
    }
    (void)unused;
    return NULL;
}

static void threads_exclude_each_other(void **state)
{
    (void)state;
    team_run(count, TEAM);
    assert_int_equal(counter, TEAM * ROUNDS);
}

static uint64_t time_to_fail(void)
{
    uint64_t start = clock_now();

    assert_false(lock_take(&lock));
    return clock_now() - start;
}

static void a_thread_never_waits_for_itself(void **state)
{
    (void)state;
    assert_true(lock_take(&lock));
    assert_true(time_to_fail() < AT_ONCE_NS);
    assert_false(lock_inherit(&lock));
    assert_false(lock_reopen_after_fork(&lock));
    lock_release(&lock);
}

static void *take_and_stay(void *unused)
{
    (void)unused;
    return (void *)(uintptr_t)!lock_take(&lock);
}

static void a_stuck_holder_is_waited_for_once(void **state)
{
    (void)state;
    team_run(take_and_stay, 1);
    assert_true(time_to_fail() >= NS_PER_S);
    assert_true(time_to_fail() < AT_ONCE_NS);
    assert_false(lock_inherit(&lock));
    assert_true(lock_reopen_after_fork(&lock));
    assert_true(lock_take(&lock));
    lock_release(&lock);
}

static void *take_and_abandon(void *unused)
{
    void *result = take_and_stay(unused);

    lock_abandon_own();
    return result;
}

static void an_abandoned_lock_is_not_waited_for_and_can_be_inherited(void **state)
{
    (void)state;
    team_run(take_and_abandon, 1);
    assert_true(time_to_fail() < AT_ONCE_NS);
    assert_true(lock_inherit(&lock));
    lock_release(&lock);
}

static void *abandon_and_count(void *unused)
{
    void *wrong = count(unused);

    lock_abandon_own();
    return wrong ? wrong : count(unused);
}

static void locks_taken_after_abandoning_are_waited_for(void **state)
{
    (void)state;
    counter = 0;
    team_run(abandon_and_count, TEAM);
    assert_int_equal(counter, 2 * TEAM * ROUNDS);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(threads_exclude_each_other),
        cmocka_unit_test(a_thread_never_waits_for_itself),
        cmocka_unit_test(a_stuck_holder_is_waited_for_once),
        cmocka_unit_test(an_abandoned_lock_is_not_waited_for_and_can_be_inherited),
        cmocka_unit_test(locks_taken_after_abandoning_are_waited_for),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
