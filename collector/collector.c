#include "collector/collector.h"

#include "collector/annotations/ranges.h"
#include "collector/annotations/started_ranges.h"
#include "collector/cupti/subscriber.h"
#include "collector/flusher.h"
#include "collector/host/candidate.h"
#include "collector/host/last_thread.h"
#include "collector/recording/intern.h"
#include "collector/recording/prelude.h"
#include "collector/recording/recorder.h"
#include "collector/recording/thread.h"
#include "collector/recording/variables.h"
#include "collector/recording/window.h"
#include "collector/sample_sources.h"
#include "collector/stacks/python_attach.h"
#include "collector/stacks/stack.h"
#include "collector/stacks/unwind.h"
#include "common/util/filters.h"

#define SOURCE_PATIENCE_NS NS_PER_S

void collector_span(enum span_kind kind, uint64_t start, const char *name, uint64_t flags)
{
    recorder_write(&(struct record){RECORD_SPAN, .span = {.time = start,
                                                          .duration = recorder_now() - start,
                                                          .kind = kind,
                                                          .name = intern_string(name),
                                                          .flags = flags}});
}

void collector_prepare(void)
{
    recorder_prepare();
    filters_inherit();
    last_thread_prepare();

    bool is_candidate = candidate_may_use_cuda();

    if (is_candidate || process.is_named_program)
        sample_sources_prepare();
    if (!is_candidate || !process.is_wrapped)
        return;
    if (process.is_named_program)
        prelude_write(&(struct record){
            RECORD_PROGRAM_LOAD, .program_load.duration = since(process.epoch_ns, clock_now())});
    sample_sources_start_threads();
}

void collector_leave_one_thread(void)
{
    if (!recorder_is_open())
        sample_sources_stop_threads(SOURCE_PATIENCE_NS);
}

/* Python, for one, warns about a fork in a process that has a second thread. */
void collector_before_fork(void)
{
    collector_leave_one_thread();
    stack_before_fork();
}

bool collector_open(bool simulated)
{
    uint64_t start = recorder_now();

    if (!recorder_open(simulated)) {
        sample_sources_stop_threads(0);
        return false;
    }
    ticks_start();
    window_update();
    variables_record();
    unwind_load();
    python_attach();
    if (process.settings.level >= 2) {
        ranges_catch_up();
        recorder_progress()->measured |= MEASURED_CALLS | MEASURED_ALL_CALLS;
    }
    collector_span(SPAN_OWN, start, "opening the trace", 0);
    return true;
}

void collector_start(int driver_version)
{
    uint64_t start = recorder_now();

    sample_sources_start_threads();
    flusher_start(driver_version);
    collector_span(SPAN_OWN, start, "starting CUPTI", 0);
}

void collector_expect_managed(bool is_capturing)
{
    uint64_t start = recorder_now();

    if (flusher_start_late(is_capturing))
        collector_span(SPAN_OWN, start, "starting CUPTI", 0);
}

void collector_flush(void)
{
    flusher_flush();
    recorder_drain();
}

void collector_before_exec(void)
{
    subscriber_force_next_flush();
    flusher_flush();
}

void collector_stop(uint64_t patience_ns)
{
    uint64_t start = recorder_now();

    sample_sources_stop_threads(patience_ns / 10);
    flusher_stop(patience_ns);
    collector_span(SPAN_OWN, start, "the last flush", SPAN_AT_EXIT);
}

void collector_finish(int exit_status)
{
    window_update();
    recorder_finish(exit_status);
}

static int start_sampling(void *unused)
{
    (void)unused;
    sample_sources_start_threads();
    return 0;
}

/*
 * Python's launchers may fork their ranks. A child that goes straight on to exec runs no bytecode,
 * and so gets no thread.
 */
void collector_after_fork(void)
{
    if (process.is_wrapped && !recorder_is_open())
        python_call_soon(start_sampling);
    this_thread.id = 0;
    recorder_after_fork();
    sample_sources_after_fork();
    window_after_fork();
    started_ranges_after_fork();
    stack_after_fork_in_child();
}
