#include "common/util/worker.h"

#include "common/util/patience.h"
#include "tests/unit/team.h"

#define PATIENCE_NS (20 * NS_PER_S)

static pthread_key_t key;
static atomic_bool may_end, has_ended;

/* As when the C library frees a thread's stack, and another thread holds malloc's lock. */
static void linger(void *unused)
{
    struct patience patience = {PATIENCE_NS};

    (void)unused;
    while (!may_end && patience_nap(&patience))
        continue;
    clock_sleep(10 * NS_PER_MS);
    has_ended = true;
}

static void do_nothing(void *unused)
{
    (void)unused;
}

static void linger_at_end(void *unused)
{
    (void)unused;
    pthread_setspecific(key, &key);
}

static void only_a_removal_waits_for_the_thread_to_end(void **state)
{
    static struct worker worker = {do_nothing, linger_at_end, .period_ns = NS_PER_S};

    (void)state;
    assert_int_equal(pthread_key_create(&key, linger), 0);
    assert_true(worker_start(&worker, "lingers"));
    assert_true(worker_stop(&worker, 2 * PATIENCE_NS));
    assert_false(has_ended);
    may_end = true;
    worker_remove(&worker, PATIENCE_NS);
    assert_true(has_ended);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_a_removal_waits_for_the_thread_to_end),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
