#include "preload/light/inbox.h"

#include "tests/unit/team.h"

#include <sched.h>

enum { EACH = 100000 };

/* Any kind of work, with every field that its kind can have. `number` goes in `called`. */
static struct light_work make_work(uint32_t thread, uint64_t number)
{
    uint64_t seed = number * TEAM + thread;
    struct light_work work = {number, random_next(&seed), random_next(&seed), random_next(&seed),
                              .thread = thread};
    uint64_t bits = random_next(&seed);

    work.variant = (uint32_t)random_next(&seed);
    work.family = (uint32_t)random_next(&seed);
    work.shape = (uint32_t)random_next(&seed);
    work.stack = (uint32_t)random_next(&seed);
    work.scope = (uint32_t)random_next(&seed);
    work.kind = (uint8_t)random_below(&seed, LIGHT_CONTEXT_WAIT + 1);
    work.device = (uint8_t)(bits >> 16);
    work.is_stack_likely = bits & 1;
    work.is_on_legacy_stream = bits & 2;
    work.blocks = bits & 4;
    work.name = bits & 8 ? (uint32_t)random_next(&seed) : 0;
    work.timer = bits & 16 ? (struct timer *)(uintptr_t)random_next(&seed) : NULL;
    if (work.kind != LIGHT_COPY)
        return work;
    work.bytes = random_next(&seed);
    work.count = (uint32_t)random_next(&seed);
    work.direction = (uint8_t)(bits >> 24);
    work.host = (uint8_t)(bits >> 32);
    work.source_device = (uint8_t)(bits >> 40);
    work.target_device = (uint8_t)(bits >> 48);
    work.is_carried = bits & 32;
    return work;
}

static bool are_equal(const struct light_work *a, const struct light_work *b)
{
#define SAME(field) (a->field == b->field)
    return SAME(called) && SAME(returned) && SAME(stream) && SAME(context) && SAME(bytes) &&
           SAME(timer) && SAME(variant) && SAME(family) && SAME(shape) && SAME(name) &&
           SAME(stack) && SAME(scope) && SAME(thread) && SAME(count) && SAME(kind) &&
           SAME(direction) && SAME(host) && SAME(device) && SAME(source_device) &&
           SAME(target_device) && SAME(is_stack_likely) && SAME(is_on_legacy_stream) &&
           SAME(blocks) && SAME(is_carried);
#undef SAME
}

static uintptr_t take_all(void)
{
    uint64_t taken[TEAM] = {0};
    uint32_t serial = 0;
    uintptr_t wrong = 0;

    for (int i = 0; i < (TEAM - 1) * EACH; i++) {
        struct light_work work;

        while (!inbox_take(&work))
            sched_yield();

        const struct light_work wanted = make_work(work.thread, taken[work.thread % TEAM]++);

        wrong += !are_equal(&work, &wanted) || work.serial <= serial;
        serial = work.serial;
    }
    return wrong;
}

static void *put_or_take(void *index)
{
    if (!index)
        return (void *)take_all();
    for (uint64_t number = 0; number < EACH; number++) {
        const struct light_work work = make_work((uint32_t)(uintptr_t)index, number);

        while (inbox_put(&work) == INBOX_FULL)
            sched_yield();
    }
    return NULL;
}

static void each_threads_work_arrives_whole_and_in_order(void **state)
{
    struct light_work work;

    (void)state;
    team_run(put_or_take, TEAM);
    assert_false(inbox_take(&work));
}

static void a_filling_inbox_asks_once_and_a_full_one_refuses(void **state)
{
    const struct light_work launch = {.kind = LIGHT_KERNEL}, copy = {.kind = LIGHT_COPY};
    unsigned results[INBOX_FULL + 1] = {0}, taken = 0;
    struct light_work work;

    (void)state;
    assert_int_equal(inbox_put(&launch), INBOX_QUEUED);
    for (int i = 0; i < INBOX_SLOTS; i++)
        results[inbox_put(&copy)]++;
    assert_int_equal(results[INBOX_FILLING], 1);
    assert_int_equal(results[INBOX_FULL], 1);
    assert_int_equal(inbox_put(&launch), INBOX_FULL);
    while (inbox_take(&work))
        taken++;
    assert_int_equal(taken, INBOX_SLOTS);
}

static void a_full_inbox_keeps_its_order_and_then_serves_again(void **state)
{
    struct light_work work = {.kind = LIGHT_COPY};

    (void)state;
    for (work.bytes = 0; work.bytes < INBOX_SLOTS; work.bytes++)
        assert_int_not_equal(inbox_put(&work), INBOX_FULL);
    assert_int_equal(inbox_put(&work), INBOX_FULL);
    for (uint64_t i = 0; i < INBOX_SLOTS; i++) {
        assert_true(inbox_take(&work));
        assert_int_equal(work.bytes, i);
    }
    assert_false(inbox_take(&work));
    assert_int_equal(inbox_put(&work), INBOX_QUEUED);
    assert_true(inbox_take(&work));
    assert_false(inbox_take(&work));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_threads_work_arrives_whole_and_in_order),
        cmocka_unit_test(a_filling_inbox_asks_once_and_a_full_one_refuses),
        cmocka_unit_test(a_full_inbox_keeps_its_order_and_then_serves_again),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
