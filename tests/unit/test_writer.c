#include "tests/unit/support.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MANY = 20000, MOST_DESCRIPTORS = 1100 };

static int stops, stop_error;
static uint64_t stored;

static void on_stop(enum trace_stop reason, int error)
{
    (void)reason;
    stops++;
    stop_error = error;
}

static struct trace_writer *open_writer(uint64_t max_size)
{
    struct trace_writer_config config = scratch_config(true);

    config.max_size = max_size;
    config.on_stop = on_stop;
    stops = 0;
    stored = 0;
    return trace_writer_open(&config);
}

/* Returns how many were refused. */
static uint64_t offer(struct trace_writer *writer, uint64_t count, bool drains)
{
    uint64_t before = stored;

    for (uint64_t i = 0; i < count; i++) {
        struct record record = numbered_record(0, stored);

        stored += trace_writer_write(writer, &record);
        if (drains && i % 100 == 0)
            trace_writer_drain(writer);
    }
    return count - (stored - before);
}

/* Fails unless the file holds every stored record. Returns what its loss records add up to. */
static uint64_t finish(struct trace_writer *writer, struct trace_header *header)
{
    struct numbered seen = {0};

    trace_writer_finish(writer, 0);

    struct trace_reader *reader = scratch_read(trace_writer_path(writer));

    trace_writer_free(writer);
    numbered_read(reader, &seen);
    assert_int_equal(seen.count[0], stored);
    assert_false(trace_reader_is_cut(reader));
    *header = *trace_reader_header(reader);
    trace_reader_close(reader);
    return seen.reported_lost;
}

static int descriptor_of(const char *path)
{
    struct stat wanted, found;

    assert_int_equal(stat(path, &wanted), 0);
    for (int fd = 0; fd < MOST_DESCRIPTORS; fd++)
        if (fstat(fd, &found) == 0 && found.st_ino == wanted.st_ino &&
            found.st_dev == wanted.st_dev)
            return fd;
    return -1;
}

/* Returns the limit that it replaced. */
static rlim_t limit_files_to(rlim_t size)
{
    struct rlimit old;

    assert_int_equal(getrlimit(RLIMIT_FSIZE, &old), 0);
    assert_int_equal(setrlimit(RLIMIT_FSIZE, &(struct rlimit){size, old.rlim_max}), 0);
    return old.rlim_cur;
}

static void a_full_ring_counts_its_losses_exactly(void **state)
{
    struct trace_writer *writer = open_writer(0);
    uint64_t lost = offer(writer, MANY, false);
    struct trace_header header;

    (void)state;
    assert_in_range(lost, MANY / 2, MANY - 1);
    assert_false(trace_writer_write(writer, &(struct record){RECORD_FREE, 200, &header}));
    assert_false(trace_writer_write(writer, &(struct record){RECORD_UVM, 200, &header}));
    assert_false(trace_writer_write(writer, &(struct record){RECORD_CALL, 200, &header}));
    /* Later events refer to definitions, so there is always room for those. */
    assert_true(trace_writer_write(writer, &(struct record){RECORD_STRING, 5, "relax", .id = 1}));
    trace_writer_drain(writer);
    assert_int_equal(offer(writer, MANY, true), 0);
    assert_int_equal(finish(writer, &header), lost + 3);
    assert_int_equal(header.progress.lost[LOSS_GPU], lost);
    assert_int_equal(header.progress.lost[LOSS_MEMORY], 1);
    assert_int_equal(header.progress.lost[LOSS_UVM], 1);
    assert_int_equal(header.progress.lost[LOSS_OTHER], 1);
    assert_int_equal(stops, 0);
}

static void check_stop(struct trace_writer *writer, uint64_t lost, enum trace_stop why, int error)
{
    struct trace_header header;

    finish(writer, &header);
    assert_in_range(lost, 1, MANY - 1);
    assert_int_equal(header.progress.lost[LOSS_GPU], lost);
    assert_int_equal(header.progress.stopped, why);
    assert_int_equal(stops, 1);
    assert_int_equal(stop_error, error);
}

static void the_size_limit_stops_the_recording_once(void **state)
{
    struct trace_writer *writer = open_writer(TRACE_MIN_SIZE);

    (void)state;
    check_stop(writer, offer(writer, MANY, true), STOP_SIZE_LIMIT, 0);
    assert_in_range(scratch_size(SCRATCH_TRACE), TRACE_MIN_SIZE - 1024, TRACE_MIN_SIZE);
}

static void a_limit_on_file_size_is_kept_without_a_signal(void **state)
{
    rlim_t old = limit_files_to(TRACE_MIN_SIZE);
    struct trace_writer *writer = open_writer(0);
    uint64_t lost = offer(writer, MANY, true);

    (void)state;
    trace_writer_drain(writer);
    limit_files_to(old);
    check_stop(writer, lost, STOP_SIZE_LIMIT, 0);
}

static void a_failed_write_stops_the_recording_and_keeps_what_was_stored(void **state)
{
    struct trace_writer *writer = open_writer(0);
    rlim_t old = limit_files_to(TRACE_MIN_SIZE);

    (void)state;
    signal(SIGXFSZ, SIG_IGN);

    uint64_t lost = offer(writer, MANY, true);

    trace_writer_finish(writer, 0);
    limit_files_to(old);
    signal(SIGXFSZ, SIG_DFL);
    check_stop(writer, lost, STOP_WRITE_FAILED, EFBIG);
}

static void no_room_at_the_start_leaves_no_file(void **state)
{
    (void)state;
    assert_null(open_writer(TRACE_MIN_SIZE - 1));
    assert_int_equal(errno, EFBIG);
    assert_int_equal(access(SCRATCH_TRACE, F_OK), -1);
}

static void a_reused_descriptor_is_neither_written_nor_closed(void **state)
{
    struct trace_writer *writer = open_writer(0);
    int ours = descriptor_of(SCRATCH_TRACE), theirs = open("theirs", O_RDWR | O_CREAT, 0600);
    struct trace_header header;

    (void)state;
    assert_int_equal(offer(writer, MANY, true), 0);
    assert_int_equal(dup2(theirs, ours), ours);
    assert_int_equal(offer(writer, MANY, true), 0);
    assert_int_equal(close(descriptor_of(SCRATCH_TRACE)), 0);
    assert_int_equal(offer(writer, MANY, true), 0);
    finish(writer, &header);
    assert_int_equal(scratch_size("theirs"), 0);
    assert_int_equal(close(ours), 0);
    assert_int_equal(close(theirs), 0);
}

static void a_file_put_in_the_traces_place_is_not_written(void **state)
{
    struct trace_writer *writer = open_writer(0);

    (void)state;
    assert_int_equal(close(descriptor_of(SCRATCH_TRACE)), 0);
    assert_int_equal(rename(SCRATCH_TRACE, "moved"), 0);
    assert_int_equal(close(creat(SCRATCH_TRACE, 0600)), 0);
    assert_int_not_equal(offer(writer, MANY, true), 0);
    trace_writer_finish(writer, 0);
    trace_writer_free(writer);
    assert_int_equal(stop_error, ESTALE);
    assert_int_equal(scratch_size(SCRATCH_TRACE), 0);
}

static void planted_links_and_earlier_files_are_left_alone(void **state)
{
    struct trace_header header;

    (void)state;
    assert_int_equal(close(creat("precious", 0600)), 0);
    assert_int_equal(symlink("precious", SCRATCH_TRACE), 0);
    assert_int_equal(symlink("absent", "trace-2" TRACE_SUFFIX), 0);
    assert_int_equal(link("precious", "trace-3" TRACE_SUFFIX), 0);
    finish(open_writer(0), &header);
    assert_int_equal(scratch_size("trace-4" TRACE_SUFFIX), TRACE_HEADER_SIZE);
    assert_int_equal(scratch_size("precious"), 0);
    assert_int_equal(access("absent", F_OK), -1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(a_full_ring_counts_its_losses_exactly),
        SCRATCH_TEST(the_size_limit_stops_the_recording_once),
        SCRATCH_TEST(a_limit_on_file_size_is_kept_without_a_signal),
        SCRATCH_TEST(a_failed_write_stops_the_recording_and_keeps_what_was_stored),
        SCRATCH_TEST(no_room_at_the_start_leaves_no_file),
        SCRATCH_TEST(a_reused_descriptor_is_neither_written_nor_closed),
        SCRATCH_TEST(a_file_put_in_the_traces_place_is_not_written),
        SCRATCH_TEST(planted_links_and_earlier_files_are_left_alone),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
