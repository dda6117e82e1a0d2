#include "tests/unit/support.h"

#include <fcntl.h>
#include <ftw.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

static char folder[PATH_MAX];

int scratch_enter(void **state)
{
    const char *parent = getenv("TMPDIR");

    (void)state;
    snprintf(folder, sizeof folder, "%s/cuprof-test-XXXXXX", parent && *parent ? parent : "/tmp");
    return mkdtemp(folder) ? chdir(folder) : -1;
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk)
{
    (void)status, (void)type, (void)walk;
    return remove(path);
}

int scratch_leave(void **state)
{
    (void)state;
    return chdir("/") || nftw(folder, remove_entry, 8, FTW_DEPTH | FTW_PHYS) ? -1 : 0;
}

struct trace_writer_config scratch_config(bool manual_drain)
{
    return (struct trace_writer_config){
        folder,
        "trace",
        {.options = TRACE_SIMULATED, .rank = -1, .ring_size = SMALL_RING},
        .manual_drain = manual_drain};
}

struct trace_reader *scratch_read(const char *path)
{
    char error[TRACE_ERROR_SIZE];
    struct trace_reader *reader = trace_reader_open(open(path, O_RDONLY | O_CLOEXEC), error);

    if (!reader)
        fail_msg("%s: %s", path, error);
    return reader;
}

uint64_t scratch_size(const char *path)
{
    struct stat status;

    assert_int_equal(stat(path, &status), 0);
    return (uint64_t)status.st_size;
}

struct record numbered_record(uint64_t writer, uint64_t index)
{
    struct record record = {RECORD_KERNEL, .field = {index, writer}};
    uint64_t random = index * MAX_WRITERS + writer;

    for (uint64_t i = 2, count = random_below(&random, sizeof record.kernel / sizeof i); i <= count;
         i++)
        record.field[i] = random_next(&random) >> i * 4;
    return record;
}

void numbered_read(struct trace_reader *reader, struct numbered *seen)
{
    struct record record;
    enum read_status status;

    while ((status = trace_reader_next(reader, &record)) == READ_RECORD) {
        if (record.type == RECORD_LOSS)
            seen->reported_lost += record.loss.count;
        if (record.type != RECORD_KERNEL)
            continue;
        assert_in_range(record.field[1], 0, MAX_WRITERS - 1);

        struct record wanted = numbered_record(record.field[1], seen->count[record.field[1]]++);

        assert_memory_equal(record.field, wanted.field, sizeof record.field);
    }
    assert_int_equal(status, READ_END);
}
