/* Real SIGKILLs of a process whose threads are writing. CUPROF_TEST_KILLS says how many. */
#include "common/settings/units.h"
#include "common/util/clock.h"
#include "tests/unit/crowd.h"

#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>

static void run_victim(struct crowd *crowd, uint64_t finish_after_ns)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    crowd_start(crowd, false);
    clock_sleep(finish_after_ns);
    trace_writer_finish(crowd->writer, 0);
    for (;;)
        pause();
}

/* Returns whether some records were only in the ring, after it had wrapped. */
static bool kill_one(struct crowd *crowd, uint64_t delay_ns, bool while_finishing)
{
    struct numbered seen = {0};
    pid_t victim = fork();
    int status;

    assert_int_not_equal(victim, -1);
    if (!victim)
        run_victim(crowd, while_finishing ? delay_ns : 60 * NS_PER_S);
    while (!crowd->members[0].stored && !crowd->members[0].refused) {
        assert_int_equal(waitpid(victim, &status, WNOHANG), 0);
        clock_sleep(20 * NS_PER_US);
    }
    clock_sleep(delay_ns);
    kill(victim, SIGKILL);
    assert_int_equal(waitpid(victim, &status, 0), victim);
    assert_true(WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL);

    struct trace_reader *reader = scratch_read(SCRATCH_TRACE);
    const struct trace_progress *progress = &trace_reader_header(reader)->progress;
    bool needed_ring = progress->tail > SMALL_RING && progress->head > progress->tail;

    numbered_read(reader, &seen);
    assert_false(trace_reader_is_cut(reader));
    /* The kill may land after a record is committed and before its thread has counted it. */
    for (size_t i = 0; i < CROWD; i++)
        assert_in_range(seen.count[i], crowd->members[i].stored, crowd->members[i].stored + 1);
    trace_reader_close(reader);
    assert_int_equal(unlink(SCRATCH_TRACE), 0);
    return needed_ring;
}

static void no_kill_corrupts_the_trace_or_loses_a_committed_record(void **state)
{
    const char *wanted = getenv("CUPROF_TEST_KILLS");
    uint64_t kills = 40, random = 1;
    unsigned needed_ring = 0;

    (void)state;
    if (wanted && *wanted)
        assert_true(units_parse_count(wanted, &kills));
    for (uint64_t i = 0; i < kills; i++) {
        struct crowd *crowd =
            mmap(NULL, sizeof *crowd, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
        uint64_t longest_ns = i % 2 ? 30 * NS_PER_MS : 2 * NS_PER_MS;

        assert_ptr_not_equal(crowd, MAP_FAILED);
        needed_ring += kill_one(crowd, random_below(&random, longest_ns), i % 5 == 0);
        munmap(crowd, sizeof *crowd);
    }
    print_message("%u of %u kills left records in a ring that had wrapped\n", needed_ring,
                  (unsigned)kills);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(no_kill_corrupts_the_trace_or_loses_a_committed_record),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
