#include "collector/flusher.h"

#include "collector/cupti/subscriber.h"
#include "collector/recording/note.h"
#include "collector/recording/recorder.h"
#include "collector/recording/thread.h"
#include "collector/recording/window.h"
#include "collector/sample_sources.h"
#include "common/util/patience.h"
#include "common/util/worker.h"

#include <pthread.h>

#define FLUSH_PERIOD_NS (100 * NS_PER_MS)
#define PATIENCE_NS (10 * NS_PER_S)

static _Atomic enum { NOT_STARTED, STARTING, HAS_THREAD, HAS_NO_THREAD } state;

static _Atomic enum late_start { NOT_DUE, DUE, UNDER_WAY } late_start;
static int late_version;

static atomic_bool must_step_aside;

static void tick(void *unused)
{
    (void)unused;
    this_thread.is_inside = true;
    window_update();
    if (must_step_aside) {
        sample_sources_leave_cupti();
        subscriber_step_aside();
    }
    subscriber_flush();
    sample_sources_poll();
}

static void stop(void *unused)
{
    (void)unused;
    this_thread.is_inside = true;
    sample_sources_stop();
    subscriber_stop();
}

static struct worker flusher = {.tick = tick, .at_stop = stop, .period_ns = FLUSH_PERIOD_NS};

/* Where no thread could be started, callers take turns to do its work. */
static bool run_here(void (*work)(void *), uint64_t patience_ns)
{
    static atomic_bool is_busy;
    struct patience patience = {patience_ns};

    while (atomic_exchange(&is_busy, true))
        if (!patience_nap(&patience))
            return false;
    work(NULL);
    is_busy = false;
    return true;
}

static bool run_tick(void)
{
    return state == HAS_NO_THREAD ? run_here(tick, PATIENCE_NS)
                                  : worker_await_tick(&flusher, PATIENCE_NS);
}

void flusher_start(int driver_version)
{
    state = STARTING;
    late_version = driver_version;
    if (process.settings.level >= 1 && !subscriber_start(driver_version))
        late_start = DUE;
    sample_sources_start();
    state = worker_start(&flusher, "cuprof-flush") ? HAS_THREAD : HAS_NO_THREAD;
    if (state == HAS_NO_THREAD)
        note_write(NOTE_OTHER, "no thread could be started, so GPU records arrived only in full "
                               "buffers and at exit");
}

static void await_start(void)
{
    struct patience patience = {PATIENCE_NS};

    while ((state == STARTING || late_start == UNDER_WAY) && patience_nap(&patience))
        continue;
}

/* On the calling thread, which may hold the loader's lock that CUPTI's loading needs. */
bool flusher_start_late(bool is_capturing)
{
    enum late_start due = DUE;

    if (late_start == NOT_DUE)
        return false;
    if (!atomic_compare_exchange_strong(&late_start, &due, UNDER_WAY)) {
        /* Whoever is starting it may never come back, and is waited for only once. */
        await_start();
        late_start = NOT_DUE;
        return false;
    }

    int cancel_state;

    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    subscriber_start_late(late_version, is_capturing);
    late_start = NOT_DUE;
    pthread_setcancelstate(cancel_state, NULL);
    return true;
}

void flusher_flush(void)
{
    run_tick();
}

void flusher_stop(uint64_t patience_ns)
{
    late_start = NOT_DUE;

    bool has_stopped =
        state == HAS_NO_THREAD ? run_here(stop, patience_ns) : worker_stop(&flusher, patience_ns);

    if (!has_stopped)
        note_write(NOTE_OTHER, "CUPTI did not answer at exit, so the last GPU work is missing");
}

void flusher_step_aside(void)
{
    if (!subscriber_yield() || state == NOT_STARTED || !recorder_is_open())
        return;
    await_start();
    must_step_aside = true;
    run_tick();
}
