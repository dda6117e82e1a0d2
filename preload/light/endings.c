#include "preload/light/endings.h"

#include "collector/recording/recorder.h"
#include "collector/recording/thread.h"
#include "common/util/patience.h"
#include "common/util/worker.h"
#include "preload/driver/driver.h"
#include "preload/driver/interlock.h"
#include "preload/light/channels.h"
#include "preload/light/durations.h"
#include "preload/light/timers.h"

/* A nap takes about 70 us however short it is meant to be, so shorter work is waited for. */
#define LONGEST_SPIN_NS (300 * NS_PER_US)
#define START_NS (15 * NS_PER_US)
#define SHORTEST_NAP_NS (10 * NS_PER_US)
#define LONGEST_NAP_NS NS_PER_MS
#define PATIENCE_NS (100 * NS_PER_MS)

enum { WATCHES = 64, NAPS_IN_AGE = 64 };

/* Whoever makes a watch TAKEN has the rest of it, and its timer, to itself. */
enum watch_state { FREE, TAKEN, LAST_ON_STREAM, FOLLOWED, STOPPED };

static struct watch {
    _Atomic enum watch_state state;
    _Atomic uint64_t stream, context;
    struct timer *timer;
    uint64_t since;
} watches[WATCHES];

static atomic_uint watched;

static bool take(struct watch *watch, enum watch_state state)
{
    return state != TAKEN && watch->state == state &&
           atomic_compare_exchange_strong(&watch->state, &state, TAKEN);
}

/* Another thread has it for no more than a query. Returns its state, or TAKEN on giving up. */
static enum watch_state take_if_used(struct watch *watch)
{
    struct patience patience = {PATIENCE_NS};
    uint64_t spin_until = 0;

    for (enum watch_state state; (state = watch->state) != FREE;) {
        if (take(watch, state))
            return state;
        if (!spin_until)
            spin_until = recorder_now() + START_NS;
        if (recorder_now() > spin_until && !patience_nap(&patience))
            return TAKEN;
    }
    return FREE;
}

static bool is_over(enum timer_state state)
{
    return state != TIMER_RUNNING && state != TIMER_UNREADABLE;
}

static void release(struct watch *watch)
{
    timers_unmark(watch->timer);
    watched--;
    watch->state = FREE;
}

/* Returns when the newest work that is still unfinished was launched, or 0. */
static uint64_t look_at_all(void)
{
    uint64_t newest = 0;

    for (struct watch *watch = watches; watched && watch < watches + WATCHES; watch++) {
        enum watch_state state = take_if_used(watch);

        if (state == FREE || state == TAKEN)
            continue;
        if (is_over(timers_look(watch->timer))) {
            release(watch);
            continue;
        }
        if (watch->since > newest)
            newest = watch->since;
        watch->state = state;
    }
    return newest;
}

void endings_look(void)
{
    look_at_all();
}

static void keep_watching(void *own_worker)
{
    const struct worker *worker = own_worker;
    CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_RELAXED;

    this_thread.is_inside = true;
    driver.exchange_capture_mode(&mode);
    for (uint64_t newest; worker->is_running && (newest = look_at_all());) {
        uint64_t nap = SHORTEST_NAP_NS + since(newest, recorder_now()) / NAPS_IN_AGE;

        clock_sleep(nap < LONGEST_NAP_NS ? nap : LONGEST_NAP_NS);
    }
}

static struct worker watcher = {.tick = keep_watching, .argument = &watcher, .period_ns = NS_PER_S};
static atomic_bool has_tried_to_start;

void endings_stop(uint64_t patience_ns)
{
    has_tried_to_start = true;
    worker_stop(&watcher, patience_ns);
}

void endings_before_work(CUstream stream, uint64_t context, bool waits_in_channel)
{
    uint64_t identity = watched ? channels_identity_of(stream) : 0;

    for (struct watch *watch = watches; identity && watch < watches + WATCHES; watch++) {
        if (watch->state == FREE || watch->stream != identity || watch->context != context)
            continue;

        enum watch_state state = take_if_used(watch);

        if (state == FREE || state == TAKEN)
            continue;
        if (state != LAST_ON_STREAM || watch->stream != identity) {
            watch->state = state;
            continue;
        }

        enum timer_state progress = timers_look(watch->timer);

        watch->stream = 0;
        if (is_over(progress))
            release(watch);
        else if (waits_in_channel && progress == TIMER_RUNNING && timers_stop(watch->timer, stream))
            watch->state = STOPPED;
        else
            watch->state = FOLLOWED;
    }
}

/* An idle stream may still have to wait for the legacy stream. */
bool endings_allow_start(CUstream stream, bool waits_in_channel)
{
    if (waits_in_channel || !interlock_enter_wait())
        return waits_in_channel;

    bool is_idle = driver.stream_query(stream) == CUDA_SUCCESS &&
                   driver.stream_query(CU_STREAM_LEGACY) == CUDA_SUCCESS;

    interlock_leave_wait();
    return is_idle;
}

static bool ends_soon(const struct light_work *work)
{
    bool has_begun = false;

    if (durations_estimate(work) > LONGEST_SPIN_NS)
        return false;
    for (uint64_t waited = 0; waited < (has_begun ? LONGEST_SPIN_NS : START_NS);
         waited = since(work->returned, recorder_now())) {
        enum timer_state state = timers_look(work->timer);

        if (state != TIMER_RUNNING)
            return is_over(state);
        has_begun = has_begun || timers_has_begun(work->timer);
    }
    return false;
}

/* A timer that has its second event is watched only in case other calls came before that. */
static struct watch *take_spare(void)
{
    for (struct watch *watch = watches; watch < watches + WATCHES; watch++) {
        if (take(watch, FREE)) {
            watched++;
            return watch;
        }
    }
    for (struct watch *watch = watches; watch < watches + WATCHES; watch++) {
        if (take(watch, STOPPED)) {
            timers_unmark(watch->timer);
            return watch;
        }
    }
    return NULL;
}

bool endings_watch(const struct light_work *work, CUstream stream)
{
    if (!timers_mark(work->timer, stream))
        return false;

    bool has_ended = ends_soon(work);
    struct watch *watch = has_ended ? NULL : take_spare();

    if (!watch) {
        timers_unmark(work->timer);
        return has_ended;
    }
    watch->stream = channels_identity_of(stream);
    watch->context = work->context;
    watch->timer = work->timer;
    watch->since = work->returned;
    watch->state = LAST_ON_STREAM;
    if (!atomic_exchange(&has_tried_to_start, true))
        worker_start(&watcher, "cuprof-watch");
    worker_wake(&watcher);
    return true;
}
