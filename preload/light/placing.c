#include "preload/light/placing.h"

#include "collector/code/leading_kernels.h"
#include "collector/recording/bounded.h"
#include "collector/recording/recorder.h"
#include "collector/recording/thread.h"
#include "common/util/heat.h"
#include "preload/light/durations.h"
#include "preload/light/timers.h"

enum { MAX_STREAMS = 256, MAX_HELD = 1 << 15 };

/* In ns, as measured on an H200. docs/light.md has the method. */
enum {
    BUSY_BIAS = 3000,     /* what two events add to work that was queued behind other work */
    BLOCKING_BIAS = 8800, /* around work that the host waits for */
    QUEUED_GAP = 1200,    /* between two pieces of queued work */
    WAIT_LATENCY = 3000,  /* from the end of work to the return of a wait for it */
    SHORTEST = 600,
};

/* A known time moves an estimate only if they differ by more than the above may be wrong. */
#define TOLERANCE_NS (10 * NS_PER_US)
/* A launching call this slow was loading code, or its thread was not running. */
#define SLOW_CALL_NS (50 * NS_PER_US)
#define HOLD_NS (250 * NS_PER_MS)

struct held_work {
    struct held_work *next;
    struct light_work work;
    uint64_t estimate;
    uint64_t done_by; /* from a wait that covered it, or 0 */
    bool was_awaited; /* that wait lasted until just then */
};

static struct held_stream {
    uint64_t id, context, free_at;
    struct held_work *first, *last;
    uint32_t queue, queue_thread;
    bool has_faulted;
} streams[MAX_STREAMS];

static struct held_work pool[MAX_HELD], *spare;
static size_t stream_count, pool_used;

static uint64_t later(uint64_t a, uint64_t b)
{
    return a > b ? a : b;
}

static uint32_t intern_queue(const struct light_work *work)
{
    return bounded_queue(&(struct record){RECORD_QUEUE, .queue = {.device = work->device,
                                                                  .context = work->context,
                                                                  .stream = work->stream,
                                                                  .thread = work->thread}});
}

static void write_work(const struct light_work *work, uint32_t queue, uint64_t start,
                       uint64_t duration, uint64_t flags)
{
    uint64_t lead = since(work->called, start) | 1;
    bool is_likely = work->is_stack_likely;

    flags |= work->is_on_legacy_stream ? WORK_ON_LEGACY_STREAM : 0;
    flags |= work->opens_product ? WORK_OPENS_PRODUCT : 0;
    flags |= work->kind == LIGHT_GRAPH ? WORK_IN_GRAPH | WORK_WHOLE_GRAPH : 0;
    if (work->kind == LIGHT_COPY)
        recorder_write(
            &(struct record){RECORD_COPY, .copy = {.time = start,
                                                   .duration = duration,
                                                   .bytes = work->bytes,
                                                   .queue = queue,
                                                   .correlation = work->serial,
                                                   .lead = lead,
                                                   .direction = work->direction,
                                                   .host = work->host,
                                                   .stack = work->stack,
                                                   .scope = work->scope,
                                                   .count = work->count,
                                                   .flags = flags,
                                                   .source_device = work->source_device,
                                                   .target_device = work->target_device}});
    else
        recorder_write(
            &(struct record){RECORD_KERNEL, .kernel = {.time = start,
                                                       .duration = duration,
                                                       .shape = work->shape,
                                                       .queue = queue,
                                                       .correlation = work->serial,
                                                       .lead = lead,
                                                       .scope = work->scope,
                                                       .stack = is_likely ? 0 : work->stack,
                                                       .flags = flags,
                                                       .likely_stack = is_likely ? work->stack : 0,
                                                       .product = product_id(work->product),
                                                       .exchange = exchange_id(work->product)}});
    if (work->kind == LIGHT_KERNEL)
        leading_kernels_count(work->shape, duration);
}

static uint64_t estimate_of(const struct light_work *work)
{
    return work->is_carried ? 1 : durations_estimate(work);
}

/* Pageable memory is staged, so such a copy too is under way long before its call returns. */
static bool runs_during_call(const struct light_work *work)
{
    return work->blocks || work->host == HOST_PAGEABLE;
}

static uint64_t handed_over(const struct light_work *work)
{
    uint64_t prompt = work->called + TOLERANCE_NS / 2;

    return runs_during_call(work) && prompt < work->returned ? prompt : work->returned;
}

COLD void placing_write_alone(const struct light_work *work)
{
    if (work->kind <= LIGHT_COPY)
        write_work(work, intern_queue(work), handed_over(work), estimate_of(work), WORK_ESTIMATED);
}

static void release_first(struct held_stream *stream)
{
    struct held_work *held = stream->first;

    stream->first = held->next;
    if (!stream->first)
        stream->last = NULL;
    held->next = spare;
    spare = held;
}

static void write_first(struct held_stream *stream, uint64_t start, uint64_t duration,
                        uint64_t flags)
{
    const struct light_work *work = &stream->first->work;

    if (!stream->queue || stream->queue_thread != work->thread) {
        stream->queue = intern_queue(work);
        stream->queue_thread = work->thread;
    }
    write_work(work, stream->queue, start, duration, flags);
    stream->free_at = start + duration;
    release_first(stream);
}

/* Untimed work at the front of a stream, as it would run by its estimates. */
struct stretch_of_work {
    struct held_work *after;     /* what follows it */
    struct held_work *busy_from; /* from here on, the stream is never idle */
    uint64_t busy_since, end;
    uint64_t done_by;
    bool was_awaited, lacks_estimate;
    uint64_t unknown; /* how many in the last busy run have no estimate */
};

static struct stretch_of_work lay_out(const struct held_stream *stream)
{
    struct stretch_of_work stretch = {stream->first, stream->first, stream->free_at,
                                      stream->free_at};

    while (stretch.after && !stretch.after->work.timer && !stretch.done_by) {
        struct held_work *held = stretch.after;

        /* While work of unknown length may be running, the stream is not known to be idle. */
        if (!stretch.unknown && handed_over(&held->work) > stretch.end + QUEUED_GAP) {
            stretch.busy_from = held;
            stretch.busy_since = stretch.end = handed_over(&held->work) - QUEUED_GAP;
        }
        held->estimate = estimate_of(&held->work);
        stretch.lacks_estimate |= !held->estimate;
        stretch.unknown += !held->estimate;
        stretch.end += QUEUED_GAP + held->estimate;
        stretch.done_by = held->done_by;
        stretch.was_awaited = held->was_awaited;
        stretch.after = held->next;
    }
    return stretch;
}

/*
 * By how much the last busy run must shrink or grow to end when it is known to have. A stream that
 * took far longer than its work was waiting for something else.
 */
static double scale_of(const struct stretch_of_work *stretch)
{
    uint64_t known = stretch->done_by, end = stretch->end;
    bool is_early = known && known + TOLERANCE_NS < end;
    bool is_late = stretch->was_awaited && known > end + TOLERANCE_NS;

    if ((!is_early && !is_late) || end == stretch->busy_since)
        return 1;

    double scale = (double)since(stretch->busy_since, known) / (double)(end - stretch->busy_since);

    return scale > 2 ? 1 : scale;
}

/* Work that has no estimate shares whatever time the rest of its run leaves unexplained. */
static uint64_t share_of_unknown(const struct stretch_of_work *stretch)
{
    if (!stretch->unknown || !stretch->was_awaited)
        return 0;
    return later(SHORTEST, since(stretch->end, stretch->done_by) / stretch->unknown);
}

static void write_stretch(struct held_stream *stream, const struct stretch_of_work *stretch)
{
    uint64_t share = 0;
    double scale = 1;

    while (stream->first != stretch->after) {
        const struct held_work *held = stream->first;

        if (held == stretch->busy_from) {
            share = share_of_unknown(stretch);
            scale = share > SHORTEST ? 1 : scale_of(stretch);
        }

        uint64_t start = stream->free_at + (uint64_t)(QUEUED_GAP * scale);
        uint64_t duration =
            held->estimate ? later(1, (uint64_t)((double)held->estimate * scale)) : share;

        write_first(stream, later(start, handed_over(&held->work)), duration, WORK_ESTIMATED);
    }
}

struct timed_run {
    uint64_t start, duration;
    bool is_rough;
};

/*
 * Events enclose more than the work: on an idle stream, the call that launches it too. If the host
 * was held up between the two, they give only bounds, and the estimate chooses within those.
 */
static struct timed_run correct(const struct light_work *work, struct timer_reading reading)
{
    uint64_t whole = reading.end - reading.start, idle = since(reading.start, handed_over(work));
    uint64_t bias = work->blocks ? BLOCKING_BIAS : later(BUSY_BIAS, idle);
    bool was_stopped_late = reading.stopped > work->returned + TOLERANCE_NS &&
                            reading.end < reading.stopped + TOLERANCE_NS;

    /* Such work ends with its call, so the delay after that is known. */
    if (was_stopped_late && runs_during_call(work)) {
        bias += since(work->returned, reading.end);
        was_stopped_late = false;
    }

    struct timed_run run = {later(reading.start + QUEUED_GAP, handed_over(work)),
                            later(SHORTEST, was_stopped_late ? 0 : since(bias, whole)),
                            was_stopped_late || idle > SLOW_CALL_NS};

    if (run.is_rough) {
        uint64_t estimate = durations_estimate(work);

        run.duration = later(run.duration, estimate < whole ? estimate : whole);
        if (run.start + run.duration > reading.end)
            run.start = later(reading.start, since(run.duration, reading.end));
    }
    return run;
}

/* A kernel shows as the difference between launches and records. */
static void give_up(struct held_stream *stream)
{
    for (; stream->first; release_first(stream)) {
        if (stream->first->work.timer)
            timers_give_back(stream->first->work.timer);
        if (stream->first->work.kind != LIGHT_KERNEL)
            recorder_progress()->lost[LOSS_GPU]++;
    }
}

static void write_timed(struct held_stream *stream, struct held_work *timed,
                        struct timer_reading reading)
{
    struct timed_run run = correct(&timed->work, reading);

    durations_learn(&timed->work, run.duration, run.is_rough);
    durations_learn_wait(since(timed->work.returned, run.start));
    if (stream->first != timed) {
        struct stretch_of_work stretch = lay_out(stream);

        stretch.done_by = reading.start;
        stretch.was_awaited = reading.start > handed_over(&timed->work) + TOLERANCE_NS;
        write_stretch(stream, &stretch);
    }
    write_first(stream, run.start, run.duration,
                run.is_rough ? WORK_ESTIMATED : WORK_TIMED_BY_EVENTS);
    stream->free_at = later(stream->free_at, since(QUEUED_GAP, reading.end));
}

static void publish_unfinished(const struct light_work *work)
{
    struct trace_progress *progress = recorder_progress();

    if (work->name && (!progress->unfinished_name || work->called < progress->unfinished_ns)) {
        progress->unfinished_ns = work->called;
        progress->unfinished_name = work->name;
    }
}

/* Returns whether more may be ready. With `must_empty`, what cannot be read is estimated. */
static bool write_next(struct held_stream *stream, enum placing_haste haste, bool must_empty)
{
    struct stretch_of_work stretch = lay_out(stream);
    struct held_work *timed = stretch.done_by ? NULL : stretch.after;
    uint64_t now = recorder_now();
    struct timer_reading reading;

    /* A later timing may yet place it, or another stream's give it an estimate. */
    if (haste == PLACE_SETTLED && (stretch.lacks_estimate || !(timed || stretch.done_by)) &&
        later(stream->first->work.called, stream->free_at) + HOLD_NS > now)
        return false;
    if (!timed) {
        write_stretch(stream, &stretch);
        return true;
    }

    enum timer_state state = timers_read(timed->work.timer, &reading);

    if (state == TIMER_READ) {
        write_timed(stream, timed, reading);
        return true;
    }
    if (state == TIMER_LOST || state == TIMER_FAULTED) {
        stream->has_faulted = state == TIMER_FAULTED;
    } else if (must_empty || (state == TIMER_UNREADABLE && haste == PLACE_FOR_GOOD)) {
        timers_give_back(timed->work.timer);
    } else {
        if (haste == PLACE_FOR_GOOD || stretch.end + HOLD_NS < now)
            write_stretch(stream, &stretch);
        if (haste == PLACE_FOR_GOOD || timed->work.called + HOLD_NS < now)
            publish_unfinished(&timed->work);
        return false;
    }
    timed->work.timer = NULL;
    if (stream->has_faulted) {
        write_stretch(stream, &stretch);
        publish_unfinished(&timed->work);
    }
    return true;
}

static void write_stream(struct held_stream *stream, enum placing_haste haste, bool must_empty)
{
    while (stream->first && !stream->has_faulted && write_next(stream, haste, must_empty))
        continue;
    if (stream->has_faulted || haste == PLACE_FOR_GOOD)
        give_up(stream);
}

void placing_write(enum placing_haste haste)
{
    static bool any_has_faulted;

    if (!any_has_faulted)
        recorder_progress()->unfinished_name = 0;
    for (size_t i = 0; haste != PLACE_SETTLED && i < stream_count; i++)
        write_stream(&streams[i], PLACE_SETTLED, false);
    for (struct held_stream *stream = streams; stream < streams + stream_count; stream++) {
        write_stream(stream, haste, false);
        any_has_faulted |= stream->has_faulted;
    }
}

/* With no place free, the stream that has been quiet for longest makes way. */
static struct held_stream *stream_of(const struct light_work *work)
{
    static struct held_stream *recent = streams;
    struct held_stream *quietest = streams;
    uint64_t least = UINT64_MAX;

    if (recent->id == work->stream && recent->context == work->context)
        return recent;
    for (struct held_stream *stream = streams; stream < streams + stream_count; stream++) {
        uint64_t used = stream->last ? stream->last->work.called + HOLD_NS : stream->free_at;

        if (stream->id == work->stream && stream->context == work->context)
            return recent = stream;
        if (used < least) {
            least = used;
            quietest = stream;
        }
    }
    recent = stream_count < MAX_STREAMS ? &streams[stream_count++] : quietest;
    write_stream(recent, PLACE_FINISHED, true);
    *recent = (struct held_stream){work->stream, work->context};
    return recent;
}

static bool is_covered(const struct held_stream *stream, const struct light_work *wait)
{
    return stream->context == wait->context && stream->last && !stream->last->done_by &&
           (stream->last->work.thread == wait->thread ||
            stream->last->work.returned <= wait->called) &&
           (wait->kind == LIGHT_CONTEXT_WAIT || stream->id == wait->stream);
}

/* Of several streams, any one may have been the last to finish. */
static void note_wait(const struct light_work *wait)
{
    struct held_work *only = NULL;
    size_t covered = 0;

    for (struct held_stream *stream = streams; stream < streams + stream_count; stream++) {
        if (is_covered(stream, wait)) {
            only = stream->last;
            only->done_by = later(only->work.returned, since(WAIT_LATENCY, wait->returned));
            covered++;
        }
    }
    if (covered == 1)
        only->was_awaited = wait->returned > wait->called + TOLERANCE_NS;
}

static struct held_work *take_from_pool(void)
{
    if (!spare && pool_used < MAX_HELD)
        return &pool[pool_used++];
    if (!spare)
        placing_write(PLACE_FINISHED);
    for (struct held_stream *stream = streams; !spare; stream++)
        write_stream(stream, PLACE_FINISHED, true);

    struct held_work *held = spare;

    spare = held->next;
    return held;
}

void placing_add(const struct light_work *work)
{
    if (work->kind > LIGHT_COPY) {
        note_wait(work);
        return;
    }

    struct held_stream *stream = stream_of(work);
    struct held_work *held = take_from_pool();

    *held = (struct held_work){.work = *work};
    if (work->blocks)
        held->done_by = later(handed_over(work), since(WAIT_LATENCY, work->returned));
    held->was_awaited = work->blocks;
    *(stream->last ? &stream->last->next : &stream->first) = held;
    stream->last = held;
}
