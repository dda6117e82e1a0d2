/* The queue of tensors, against a trace and a clock that the test holds. */
#include "preload/frameworks/tensor_queue.h"

#include "collector/recording/recorder.h"
#include "collector/recording/thread.h"
#include "tests/unit/team.h"

#include <errno.h>

enum { BUSY = 5000, MORE_THAN_FIT = 20000, MOST = 200000 };

struct profiled_process process;
_Thread_local struct thread_state this_thread;

static struct trace_progress progress;
static _Atomic uint64_t now, readings, written, written_before_failure, failure_ns;
static atomic_bool has_finished;

/* A tensor's address is its number. Each test has a device of its own. */
static struct record_tensor records[MOST];
static uint64_t device, count;

uint64_t ticks_now(void)
{
    readings++;
    now += NS_PER_MS;
    this_thread.clock.latest_ns = now;
    return this_thread.clock.latest_ns;
}

struct trace_progress *recorder_progress(void)
{
    return &progress;
}

bool recorder_write(const struct record *record)
{
    if (record->type == RECORD_TENSOR) {
        records[record->tensor.address] = record->tensor;
        written++;
    } else {
        failure_ns = record->time;
        written_before_failure = written;
    }
    progress.head++;
    errno = ENOSPC;
    return true;
}

static void put(uint64_t tensors)
{
    for (uint64_t end = count + tensors; count < end; count++)
        tensor_queue_put((struct record_tensor){.address = count,
                                                .bytes = count + 1,
                                                .reserved = count + 2,
                                                .stack = count + 3,
                                                .device = device});
}

static int make_busy(void **state)
{
    (void)state;
    device++;
    count = 0;
    written = 0;
    has_finished = false;
    put(BUSY);
    tensor_queue_take();
    return 0;
}

static void check_all_in_order(void)
{
    assert_int_equal(written, count);
    for (uint64_t i = 0; i < count; i++) {
        assert_int_equal(records[i].bytes, i + 1);
        assert_int_equal(records[i].reserved, i + 2);
        assert_int_equal(records[i].stack, i + 3);
        assert_int_equal(records[i].device, device);
        assert_true(!i || records[i].time > records[i - 1].time);
    }
}

static void a_quiet_device_is_written_at_once(void **state)
{
    (void)state;
    for (int round = 0; round < 10; round++) {
        put(10);
        check_all_in_order();
        tensor_queue_take();
    }
}

static void a_busy_device_waits_for_the_taker_and_reads_the_clock_once(void **state)
{
    (void)state;
    readings = 0;
    put(100);
    assert_int_equal(written, BUSY);
    assert_int_equal(readings, 1);
    tensor_queue_take();
    check_all_in_order();
}

static void a_tensor_is_later_than_any_record_before_it(void **state)
{
    (void)state;
    put(1);

    now += NS_PER_S;

    uint64_t edge_of_range = now;

    progress.head++;
    put(1);
    tensor_queue_take();
    assert_true(records[count - 2].time < edge_of_range);
    assert_true(records[count - 1].time > edge_of_range);
}

static void a_full_queue_loses_nothing_and_leaves_errno_alone(void **state)
{
    (void)state;
    errno = EDOM;
    put(MORE_THAN_FIT);
    assert_int_equal(errno, EDOM);
    assert_in_range(written, BUSY + 1, count - 1);
    tensor_queue_take();
    check_all_in_order();
}

static void *put_and_fail_or_take(void *index)
{
    while (index && !has_finished) {
        tensor_queue_take();
        clock_sleep(100 * NS_PER_US);
    }
    if (!index) {
        put(MOST - count);
        tensor_queue_put_failure((struct record_tensor_failed){.device = device});
        has_finished = true;
    }
    return NULL;
}

static void a_failure_follows_every_tensor_before_it(void **state)
{
    (void)state;
    team_run(put_and_fail_or_take, 2);
    check_all_in_order();
    assert_int_equal(written_before_failure, MOST);
    assert_true(failure_ns > records[MOST - 1].time);
}

static void a_failure_is_written_though_the_taker_is_stuck(void **state)
{
    (void)state;
    put(1);
    tensor_queue_put_failure((struct record_tensor_failed){.device = device});
    assert_int_equal(written_before_failure, BUSY);
    tensor_queue_take();
    assert_true(failure_ns > records[BUSY].time);
}

static void nothing_waits_after_the_last_taking(void **state)
{
    (void)state;
    put(100);
    tensor_queue_take_last();
    put(100);
    check_all_in_order();
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_quiet_device_is_written_at_once),
        cmocka_unit_test_setup(a_busy_device_waits_for_the_taker_and_reads_the_clock_once,
                               make_busy),
        cmocka_unit_test_setup(a_tensor_is_later_than_any_record_before_it, make_busy),
        cmocka_unit_test_setup(a_full_queue_loses_nothing_and_leaves_errno_alone, make_busy),
        cmocka_unit_test_setup(a_failure_follows_every_tensor_before_it, make_busy),
        cmocka_unit_test_setup(a_failure_is_written_though_the_taker_is_stuck, make_busy),
        cmocka_unit_test_setup(nothing_waits_after_the_last_taking, make_busy),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
