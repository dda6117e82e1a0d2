#include "common/util/clock.h"
#include "tests/unit/crowd.h"

enum { ENOUGH = 200000 };

static void read_the_rest(struct crowd *crowd, struct trace_reader *reader, struct numbered *seen)
{
    char error[TRACE_ERROR_SIZE];

    trace_writer_free(crowd->writer);
    assert_true(trace_reader_refresh(reader, error));
    numbered_read(reader, seen);
    for (size_t i = 0; i < CROWD; i++)
        assert_int_equal(seen->count[i], crowd->members[i].stored);
    trace_reader_close(reader);
}

static void a_live_reader_sees_every_record_while_the_ring_wraps(void **state)
{
    static struct crowd crowd;
    char error[TRACE_ERROR_SIZE];
    struct numbered seen = {0};

    (void)state;
    crowd_start(&crowd, false);

    struct trace_reader *reader = scratch_read(SCRATCH_TRACE);

    while (crowd_stored(&crowd) < ENOUGH) {
        if (!trace_reader_refresh(reader, error))
            fail_msg("%s", error);
        numbered_read(reader, &seen);
    }
    /* As at exit, the other threads are still writing. */
    trace_writer_finish(crowd.writer, 0);
    crowd_stop(&crowd);
    read_the_rest(&crowd, reader, &seen);
}

static void losses_from_several_threads_are_counted_exactly(void **state)
{
    static struct crowd crowd;
    struct numbered seen = {0};
    uint64_t refused = 0;

    (void)state;
    crowd_start(&crowd, true);
    for (int round = 0; round < 20; round++) {
        for (uint64_t before = crowd.members[0].refused; crowd.members[0].refused == before;)
            clock_sleep(NS_PER_MS);
        trace_writer_drain(crowd.writer);
    }
    crowd_stop(&crowd);
    trace_writer_drain(crowd.writer);
    assert_true(trace_writer_write(crowd.writer, &(struct record){RECORD_USE}));
    trace_writer_finish(crowd.writer, 0);
    for (size_t i = 0; i < CROWD; i++)
        refused += crowd.members[i].refused;
    assert_int_equal(trace_writer_progress(crowd.writer)->lost[LOSS_GPU], refused);
    read_the_rest(&crowd, scratch_read(SCRATCH_TRACE), &seen);
    assert_int_equal(seen.reported_lost, refused);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(a_live_reader_sees_every_record_while_the_ring_wraps),
        SCRATCH_TEST(losses_from_several_threads_are_counted_exactly),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
