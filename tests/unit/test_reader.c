#include "common/trace/codec.h"
#include "tests/unit/support.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { RECORDS = 100 };

/* Notes the file offset at which each record ends, if they start at `offset`. */
static void write_records(struct trace_writer *writer, uint64_t offset, uint64_t ends[RECORDS])
{
    for (uint64_t i = 0; i < RECORDS; i++) {
        struct record record = numbered_record(0, i);

        assert_true(trace_writer_write(writer, &record));
        ends[i] = offset + trace_writer_progress(writer)->head;
    }
}

static void cut_at_every_byte(uint64_t lowest, const uint64_t ends[RECORDS])
{
    uint64_t whole = RECORDS;

    for (uint64_t size = ends[RECORDS - 1]; size >= lowest; size--) {
        struct numbered seen = {0};

        assert_int_equal(truncate(SCRATCH_TRACE, (off_t)size), 0);

        struct trace_reader *reader = scratch_read(SCRATCH_TRACE);

        while (whole && ends[whole - 1] > size)
            whole--;
        numbered_read(reader, &seen);
        assert_int_equal(seen.count[0], whole);
        assert_int_equal(trace_reader_is_cut(reader), whole < RECORDS);
        trace_reader_close(reader);
    }
}

static struct trace_writer *open_writer(void)
{
    struct trace_writer_config config = scratch_config(true);
    struct trace_writer *writer = trace_writer_open(&config);

    assert_non_null(writer);
    return writer;
}

static void a_finished_trace_cut_at_any_byte_gives_what_it_holds(void **state)
{
    struct trace_writer *writer = open_writer();
    char error[TRACE_ERROR_SIZE];
    uint64_t ends[RECORDS];

    (void)state;
    write_records(writer, TRACE_HEADER_SIZE, ends);
    trace_writer_finish(writer, 0);
    trace_writer_free(writer);
    assert_int_equal(scratch_size(SCRATCH_TRACE), ends[RECORDS - 1]);
    cut_at_every_byte(sizeof(struct trace_header), ends);
    for (off_t size = sizeof(struct trace_header); size-- > 0;) {
        assert_int_equal(truncate(SCRATCH_TRACE, size), 0);
        assert_null(trace_reader_open(open(SCRATCH_TRACE, O_RDONLY), error));
        assert_non_null(strstr(error, size ? "cut inside its header" : "empty"));
    }
}

static void an_undrained_trace_cut_at_any_byte_gives_what_its_ring_holds(void **state)
{
    struct trace_writer *writer = open_writer();
    uint64_t ends[RECORDS];

    (void)state;
    write_records(writer, TRACE_HEADER_SIZE, ends);
    trace_writer_free(writer);
    /* A ring file is laid out as a trace whose log is empty. */
    assert_int_equal(rename("." SCRATCH_TRACE ".ring", SCRATCH_TRACE), 0);
    assert_int_equal(chmod(SCRATCH_TRACE, 0600), 0);
    cut_at_every_byte(sizeof(struct trace_header), ends);
}

static void a_drained_trace_cut_at_any_byte_gives_what_its_log_holds(void **state)
{
    struct trace_writer *writer = open_writer();
    uint64_t ends[RECORDS];

    (void)state;
    write_records(writer, TRACE_HEADER_SIZE + SMALL_RING, ends);
    trace_writer_drain(writer);
    trace_writer_free(writer);
    cut_at_every_byte(TRACE_HEADER_SIZE + SMALL_RING - 100, ends);
}

static void any_changed_byte_of_the_identity_is_refused(void **state)
{
    struct trace_writer *writer = open_writer();
    struct trace_header good, read;
    char error[TRACE_ERROR_SIZE];
    int fd = open(SCRATCH_TRACE, O_RDWR);

    (void)state;
    trace_writer_free(writer);
    assert_true(trace_read_header(fd, &good, error));
    for (size_t i = 0; i < sizeof good.identity; i++) {
        struct trace_identity changed = good.identity;

        ((uint8_t *)&changed)[i] ^= 0x10;
        assert_int_equal(pwrite(fd, &changed, sizeof changed, 0), sizeof changed);
        assert_false(trace_read_header(fd, &read, error));
    }
    close(fd);
}

static void a_reader_follows_the_log_when_a_small_trace_is_finished_under_it(void **state)
{
    struct trace_writer *writer = open_writer();
    struct numbered seen = {0};
    uint64_t ends[RECORDS];

    (void)state;
    write_records(writer, 0, ends);
    trace_writer_drain(writer);

    struct trace_reader *reader = scratch_read(SCRATCH_TRACE);

    trace_writer_finish(writer, 0);
    trace_writer_free(writer);
    numbered_read(reader, &seen);
    assert_int_equal(seen.count[0], RECORDS);
    trace_reader_close(reader);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(a_finished_trace_cut_at_any_byte_gives_what_it_holds),
        SCRATCH_TEST(an_undrained_trace_cut_at_any_byte_gives_what_its_ring_holds),
        SCRATCH_TEST(a_drained_trace_cut_at_any_byte_gives_what_its_log_holds),
        SCRATCH_TEST(any_changed_byte_of_the_identity_is_refused),
        SCRATCH_TEST(a_reader_follows_the_log_when_a_small_trace_is_finished_under_it),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
