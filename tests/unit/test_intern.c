#include "collector/recording/intern.h"

#include "collector/recording/recorder.h"
#include "collector/recording/thread.h"
#include "tests/unit/team.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { NAMES = 20000, MORE_THAN_FIT = 400000 };

static uint32_t ids[TEAM][NAMES];

static void name_of(size_t number, char name[32])
{
    snprintf(name, 32, "name %zu", number);
}

static void *intern_all(void *index)
{
    char name[32];

    for (size_t i = 0; i < NAMES; i++) {
        name_of(i, name);
        ids[(uintptr_t)index][i] = intern_string(name);
    }
    return NULL;
}

static atomic_bool is_half_way;

/* As the sampler does. The second half goes slowly, and so through the whole of the opening. */
static void *intern_early(void)
{
    uintptr_t wrong = 0;
    char name[32];

    this_thread.writes_early = true;
    for (size_t i = 0; i < NAMES && !recorder_is_open(); i++) {
        name_of(i, name);
        wrong += !intern_string(name);
        is_half_way = i >= NAMES / 2;
        if (is_half_way)
            clock_sleep(NS_PER_US);
    }
    return (void *)wrong;
}

static void *open_or_intern_early(void *index)
{
    if (index)
        return intern_early();
    while (!is_half_way)
        clock_sleep(NS_PER_US);
    return (void *)(uintptr_t)!recorder_open(true);
}

static void check_definitions(void)
{
    static size_t number_of[TEAM * NAMES + 1];
    struct trace_reader *reader = scratch_read(recorder_path());
    struct record record;
    uint64_t last = 0;

    while (trace_reader_next(reader, &record) == READ_RECORD) {
        char text[32] = "";

        assert_int_equal(record.type, RECORD_STRING);
        assert_int_equal(record.id, ++last);
        assert_true(last < LENGTH(number_of) && record.size < sizeof text);
        memcpy(text, record.data, record.size);
        number_of[last] = strtoul(text + strlen("name "), NULL, 10);
    }
    trace_reader_close(reader);
    for (size_t i = 0; i < NAMES; i++) {
        assert_in_range(ids[0][i], 1, last);
        assert_int_equal(number_of[ids[0][i]], i);
        for (size_t thread = 1; thread < TEAM; thread++)
            assert_int_equal(ids[thread][i], ids[0][i]);
    }
}

static void check_a_full_table(void)
{
    for (uint64_t i = 1; i <= MORE_THAN_FIT; i++) {
        struct record queue = {RECORD_QUEUE, .queue.stream = i};

        assert_int_equal(intern_record(&queue), i);
        assert_int_equal(intern_record(&queue), i);
        if (i % 50000 == 0)
            recorder_drain();
    }
}

/* One test, since a process opens its recorder once. */
static void racing_threads_agree_on_ids_that_the_trace_defines(void **state)
{
    (void)state;
    recorder_prepare();
    process.settings.output = ".";
    assert_int_equal(intern_string("too early"), 0);
    team_run(open_or_intern_early, 2);
    team_run(intern_all, TEAM);
    check_definitions();
    check_a_full_table();
    recorder_finish(0);
    assert_int_equal(intern_string("too late"), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(racing_threads_agree_on_ids_that_the_trace_defines)};

    return cmocka_run_group_tests(tests, NULL, NULL);
}
