/* The sample and its estimates, against a model of a stream whose true times are known. */
#include "preload/light/placing.h"

#include "collector/code/leading_kernels.h"
#include "collector/recording/bounded.h"
#include "collector/recording/recorder.h"
#include "preload/light/durations.h"
#include "preload/light/timers.h"
#include "tests/unit/support.h"

#include <stdlib.h>

#define US NS_PER_US

enum { CALL = 3000, GAP = 1200, BIAS = 3000, QUEUED_NS = 20000000 };

struct timer {
    struct timer_reading reading;
};

struct profiled_process process;

static struct trace_progress progress;
static uint64_t now = US, seed = 1;
static struct model_run {
    uint64_t stream, free_at, next_tick, launches, true_ns;
    uint64_t records, timed, recorded_ns, recorded_until, overlap_ns;
} run;

uint64_t ticks_now(void)
{
    return now;
}

uint32_t bounded_queue(struct record *queue)
{
    return queue->type;
}

struct trace_progress *recorder_progress(void)
{
    return &progress;
}

void leading_kernels_count(uint32_t shape, uint64_t duration)
{
    (void)shape;
    (void)duration;
}

bool recorder_write(const struct record *record)
{
    run.records++;
    run.timed += (record->kernel.flags & WORK_TIMED_BY_EVENTS) != 0;
    run.recorded_ns += record->kernel.duration;
    run.overlap_ns += since(record->time, run.recorded_until);
    run.recorded_until = record->time + record->kernel.duration;
    return true;
}

void timers_give_back(struct timer *timer)
{
    free(timer);
}

enum timer_state timers_read(struct timer *timer, struct timer_reading *reading)
{
    if (timer->reading.end > now)
        return TIMER_RUNNING;
    *reading = timer->reading;
    free(timer);
    return TIMER_READ;
}

static uint64_t at_least(uint64_t a, uint64_t b)
{
    return a > b ? a : b;
}

/* `held_up_ns` passes inside the call, after the kernel has been handed over. */
static void launch(uint32_t variant, uint64_t ns, uint64_t held_up_ns)
{
    struct light_work work = {now, now + CALL + held_up_ns, run.stream,
                              1,   .variant = variant,      .family = variant};
    uint64_t start = at_least(run.free_at + GAP, now + CALL);

    if (durations_choose(&work)) {
        uint64_t first = at_least(now, run.free_at);

        start = at_least(start, first + BIAS);
        work.timer = malloc(sizeof *work.timer);
        work.timer->reading =
            (struct timer_reading){first, at_least(start + ns, work.returned), work.returned};
        run.free_at = work.timer->reading.end;
    } else {
        run.free_at = start + ns;
    }
    run.launches++;
    run.true_ns += ns;
    now = at_least(work.returned, since(QUEUED_NS, run.free_at));
    placing_add(&work);
    if (now > run.next_tick) {
        placing_write(PLACE_SETTLED);
        run.next_tick = now + 25 * NS_PER_MS;
    }
}

static int begin(void **state)
{
    (void)state;
    now += NS_PER_S;
    run = (struct model_run){run.stream + 1};
    return 0;
}

static void check_totals(uint64_t percent)
{
    struct light_work wait = {now, at_least(now, run.free_at) + CALL, run.stream, 1,
                              .kind = LIGHT_STREAM_WAIT};

    now = wait.returned;
    placing_add(&wait);
    placing_write(PLACE_FOR_GOOD);
    assert_int_equal(run.records, run.launches);
    assert_in_range(run.recorded_ns * 100, run.true_ns * (100 - percent),
                    run.true_ns * (100 + percent));
    assert_in_range(run.overlap_ns, 0, run.true_ns / 100);
    assert_in_range(run.recorded_until, run.free_at - 100 * US, run.free_at + 100 * US);
}

static void a_busy_stream_of_uneven_kernels_adds_up(void **state)
{
    (void)state;
    for (uint32_t i = 0; i < 100000; i++)
        launch(1 + i % 3, (5 + random_below(&seed, UINT64_C(30) * (1 + i % 3))) * US, 0);
    check_totals(2);
    assert_in_range(run.timed, 1, run.launches / 5);
}

static void an_idle_stream_adds_up_at_a_small_cost(void **state)
{
    uint64_t start = now;

    (void)state;
    for (uint32_t i = 0; i < 100000; i++) {
        /* Each variant's first launches are timed whatever they cost. */
        if (i == 10000)
            run.timed = 0;
        launch(10 + i % 20, (4 + random_below(&seed, 10)) * US, 0);
        now += 25 * US;
    }
    check_totals(3);
    assert_in_range(run.timed * 25 * US, 1, (now - start) / 300);
}

/* As when PyTorch's backward pass has a thread of its own. */
static void a_thread_with_a_part_of_a_busy_gpus_work_is_timed_at_the_full_rate(void **state)
{
    (void)state;
    for (int step = 0; step < 2000; step++) {
        for (int i = 0; i < 10; i++)
            launch(77, 70 * US, 0);
        run.free_at += 7000 * US;
    }
    placing_write(PLACE_FOR_GOOD);
    assert_in_range(run.timed, run.true_ns / (2500 * US), run.true_ns / (500 * US));
}

static void a_loops_rhythm_hides_nothing(void **state)
{
    (void)state;
    for (uint32_t i = 0; i < 400000; i++) {
        launch(40, i % 8 ? 5 * US : 60 * US, 0);
        now += 70 * US;
    }
    check_totals(5);
}

static void a_host_that_is_held_up_spoils_no_estimate(void **state)
{
    (void)state;
    for (uint32_t i = 0; i < 20000; i++) {
        launch(50, 20 * US, i % 7 == 3 ? 300 * US : 0);
        now += 30 * US;
    }
    check_totals(2);
}

static void work_that_was_never_timed_takes_its_time_from_a_wait(void **state)
{
    (void)state;
    placing_add(&(struct light_work){now, now + CALL, run.stream, 1, .variant = 70, .family = 70});
    now += CALL;
    run.launches = 1;
    run.true_ns = 50 * NS_PER_MS;
    run.free_at = now + run.true_ns;
    check_totals(1);
}

static void a_wait_covers_its_threads_launch_whose_return_was_estimated_late(void **state)
{
    (void)state;
    placing_add(
        &(struct light_work){now, now + 2 * CALL, run.stream, 1, .variant = 71, .family = 71});
    now += CALL;
    run.launches = 1;
    run.true_ns = 50 * NS_PER_MS;
    run.free_at = now + run.true_ns;
    check_totals(1);
}

static void a_kernel_still_running_at_the_end_gets_no_record(void **state)
{
    struct light_work work = {now, now + CALL, run.stream, 1, .variant = 60, .name = 7};

    (void)state;
    work.timer = malloc(sizeof *work.timer);
    work.timer->reading = (struct timer_reading){now, UINT64_MAX};
    placing_add(&work);
    placing_write(PLACE_FOR_GOOD);
    assert_int_equal(run.records, 0);
    assert_int_equal(progress.unfinished_name, 7);
}

static void a_variant_settles_soon_but_not_before_its_first_result(void **state)
{
    const struct light_work timed = {now, .variant = 9001, .family = 9001};
    const struct light_work pending = {now, .variant = 9002, .family = 9001};

    (void)state;
    durations_choose(&timed);
    durations_learn(&timed, 5 * US, false);
    for (int i = 0; i < 10; i++) {
        durations_choose(&timed);
        assert_true(durations_choose(&pending));
    }

    int chosen = 0;

    for (int i = 0; i < 20; i++)
        chosen += durations_choose(&timed);
    assert_true(chosen < 10);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(a_busy_stream_of_uneven_kernels_adds_up, begin),
        cmocka_unit_test_setup(an_idle_stream_adds_up_at_a_small_cost, begin),
        cmocka_unit_test_setup(a_thread_with_a_part_of_a_busy_gpus_work_is_timed_at_the_full_rate,
                               begin),
        cmocka_unit_test_setup(a_loops_rhythm_hides_nothing, begin),
        cmocka_unit_test_setup(a_host_that_is_held_up_spoils_no_estimate, begin),
        cmocka_unit_test_setup(work_that_was_never_timed_takes_its_time_from_a_wait, begin),
        cmocka_unit_test_setup(a_wait_covers_its_threads_launch_whose_return_was_estimated_late,
                               begin),
        cmocka_unit_test_setup(a_kernel_still_running_at_the_end_gets_no_record, begin),
        cmocka_unit_test_setup(a_variant_settles_soon_but_not_before_its_first_result, begin),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
