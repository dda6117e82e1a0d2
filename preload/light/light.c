#include "preload/light/light.h"

#include "collector/cupti/subscriber.h"
#include "collector/recording/hash.h"
#include "collector/recording/note.h"
#include "collector/recording/recorder.h"
#include "collector/recording/thread.h"
#include "common/util/heat.h"
#include "common/util/worker.h"
#include "preload/driver/contexts.h"
#include "preload/driver/driver.h"
#include "preload/driver/interlock.h"
#include "preload/frameworks/tensor_queue.h"
#include "preload/light/channels.h"
#include "preload/light/durations.h"
#include "preload/light/endings.h"
#include "preload/light/inbox.h"
#include "preload/light/placing.h"
#include "preload/light/shapes.h"
#include "preload/light/timers.h"

#include <stdlib.h>

#define PERIOD_NS (25 * NS_PER_MS)
#define FLUSH_PATIENCE_NS NS_PER_S
/* A kernel's first launch that takes this long has loaded its code. */
#define LOADING_NS (100 * NS_PER_US)

enum { NOT_STARTED, STARTING, HAS_THREAD, HAS_NO_THREAD, STOPPED };

HOT_DATA static atomic_int state;
HOT_DATA static atomic_uint era = 1;
static atomic_uint flushes;
static atomic_bool launches_block;

static void write_inbox(enum placing_haste haste)
{
    CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_RELAXED;
    struct light_work work;

    this_thread.is_inside = true;
    /* In any other mode, reading an event would ruin a capture that another thread has begun. */
    driver.exchange_capture_mode(&mode);
    for (size_t taken = 0; taken < INBOX_SLOTS && inbox_take(&work); taken++)
        placing_add(&work);
    endings_look();
    placing_write(haste);
}

static void tick(void *unused)
{
    (void)unused;
    tensor_queue_take();
    write_inbox(flushes ? PLACE_FINISHED : PLACE_SETTLED);
}

static void finish(void *unused)
{
    (void)unused;
    tensor_queue_take_last();
    write_inbox(PLACE_FOR_GOOD);
}

static struct worker placer = {.tick = tick, .at_stop = finish, .period_ns = PERIOD_NS};

bool light_is_on(void)
{
    return USUALLY(subscriber_wants_events()) && USUALLY(state != STOPPED);
}

/* Only a user who asked for --light has accepted that an event may hold up other streams. */
static bool must_never_hold(void)
{
    return SELDOM(!process.settings.light);
}

/* A copy may go through a channel of its own, and a graph may start with one. */
static bool always_waits_in_channel(uint8_t kind, uint8_t direction)
{
    return kind == LIGHT_KERNEL || (kind == LIGHT_COPY && direction == COPY_SET);
}

COLD static void start(void)
{
    const char *blocking = getenv("CUDA_LAUNCH_BLOCKING");
    int expected = NOT_STARTED;

    launches_block = blocking && strtol(blocking, NULL, 10);
    if (!atomic_compare_exchange_strong(&state, &expected, STARTING))
        return;

    bool has_thread = worker_start(&placer, "cuprof-light");

    expected = STARTING;
    atomic_compare_exchange_strong(&state, &expected, has_thread ? HAS_THREAD : HAS_NO_THREAD);
    if (!has_thread)
        note_write(NOTE_OTHER, "no thread could be started, so GPU work was counted but not timed");
}

void light_forget_handles(void)
{
    era++;
}

/* What the driver said about the stream that the thread used last. */
static _Thread_local struct last_stream {
    CUstream handle;
    CUcontext current;
    uint64_t context;
    unsigned long long id; /* 0 until it is asked for */
    unsigned era;
    uint8_t device;
} last __attribute__((tls_model("initial-exec")));

/* Sets the work's context and device. False if it has none. */
static bool locate(struct light_work *work, CUstream stream)
{
    CUcontext current = contexts_current_of_several();
    unsigned now = era;

    if (SELDOM(last.handle != stream || last.current != current || last.era != now ||
               !last.context)) {
        timers_locate(work, stream);
        last = (struct last_stream){stream, current, work->context, 0, now, work->device};
    }
    work->context = last.context;
    work->device = last.device;
    return last.context;
}

/* Of the stream that was located last, once a call has shown that its handle is good. */
static uint64_t stream_id(void)
{
    if (SELDOM(!last.id) &&
        (!driver.stream_id || driver.stream_id(last.handle, &last.id) != CUDA_SUCCESS))
        last.id = (uintptr_t)last.handle;
    return last.id;
}

/* Copies count as alike when their sizes agree in the first three bits. */
static void classify_copy(struct light_work *work)
{
    int shift = work->bytes < 8 ? 0 : 61 - __builtin_clzll(work->bytes);
    const uint64_t parts[] = {work->direction, work->host, work->blocks,
                              work->bytes >> shift << shift};
    uint32_t key = (uint32_t)hash_bytes(parts, sizeof parts, 0);

    work->family = key | 1U << 31;
    work->variant = (key + work->stack * 0x9e3779b1U) | 1U << 31;
}

void light_before(struct light_call *call)
{
    struct light_work *work = &call->work;

    if (state == NOT_STARTED)
        start();
    if (work->kind == LIGHT_COPY)
        classify_copy(work);
    else
        work->blocks = launches_block;

    bool has_context = locate(work, call->stream);

    if (work->kind != LIGHT_COPY)
        call->shape_key = shapes_classify(work, &call->launch);

    bool waits_in_channel =
        always_waits_in_channel(work->kind, work->direction) && !call->may_start_early;

    if (must_never_hold())
        endings_before_work(call->stream, work->context, waits_in_channel);

    /* Work on the legacy stream can ruin a capture, and the program must get that error itself. */
    bool may_time = (must_never_hold() || channels_note_work(work, call->stream)) && has_context &&
                    state != HAS_NO_THREAD &&
                    !(work->is_on_legacy_stream && interlock_capture_is_open());

    if (may_time && durations_choose(work) &&
        (!must_never_hold() || endings_allow_start(call->stream, waits_in_channel)))
        work->timer = timers_start(work, call->stream);
}

static bool end_timing(const struct light_work *work, CUstream stream)
{
    return must_never_hold() && !work->blocks ? endings_watch(work, stream)
                                              : timers_stop(work->timer, stream);
}

static void hand_over(const struct light_work *work)
{
    enum inbox_result result = state == HAS_NO_THREAD ? INBOX_FULL : inbox_put(work);

    if (result == INBOX_FILLING)
        worker_wake(&placer);
    if (USUALLY(result != INBOX_FULL))
        return;
    if (work->timer)
        timers_give_back(work->timer);
    placing_write_alone(work);
}

COLD static void write_load(const struct light_work *work)
{
    recorder_write(&(struct record){RECORD_SPAN, .span = {.time = work->called,
                                                          .duration = work->returned - work->called,
                                                          .kind = SPAN_LOAD,
                                                          .name = work->name,
                                                          .stack = work->stack,
                                                          .flags = SPAN_LAZY}});
}

void light_after(struct light_call *call, CUresult result)
{
    struct light_work *work = &call->work;

    work->returned = recorder_now();
    if (work->timer && (result != CUDA_SUCCESS || !end_timing(work, call->stream))) {
        timers_give_back(work->timer);
        work->timer = NULL;
    }
    if (result != CUDA_SUCCESS)
        return;
    work->stream = stream_id();
    if (work->kind != LIGHT_COPY && shapes_define(work, &call->launch, call->shape_key) &&
        work->kind == LIGHT_KERNEL && !work->blocks && work->returned > work->called + LOADING_NS)
        write_load(work);
    hand_over(work);
}

void light_add_part(const struct light_call *call, const struct light_work *part)
{
    struct light_work work = call->work;

    work.timer = NULL;
    work.is_carried = true;
    work.bytes = part->bytes;
    work.count = part->count;
    work.direction = part->direction;
    work.host = part->host;
    work.source_device = part->source_device;
    work.target_device = part->target_device;
    hand_over(&work);
}

void light_note_wait(bool is_for_context, CUstream stream, uint64_t start_ns)
{
    struct light_work wait = {.called = start_ns,
                              .returned = recorder_now(),
                              .thread = thread_id(),
                              .kind = is_for_context ? LIGHT_CONTEXT_WAIT : LIGHT_STREAM_WAIT};

    if (state != HAS_THREAD || !locate(&wait, stream))
        return;
    channels_note_hold(wait.device, stream, is_for_context);
    wait.stream = is_for_context ? 0 : stream_id();
    hand_over(&wait);
}

void light_note_event(CUstream stream)
{
    struct light_work event = {0};

    if (light_is_on() && channels_may_be_shared() && locate(&event, stream))
        channels_note_hold(event.device, stream, false);
}

void light_flush(void)
{
    if (state != HAS_THREAD)
        return;
    flushes++;
    worker_await_tick(&placer, FLUSH_PATIENCE_NS);
    flushes--;
}

void light_before_context_end(void)
{
    if (timers_are_out())
        light_flush();
    timers_pause();
}

void light_after_context_end(void)
{
    light_forget_handles();
    timers_resume();
}

void light_stop(uint64_t patience_ns)
{
    endings_stop(patience_ns / 10);
    if (atomic_exchange(&state, STOPPED) == HAS_THREAD && !worker_stop(&placer, patience_ns))
        note_write(NOTE_OTHER,
                   "the driver did not answer at exit, so the last GPU work is missing");
}
