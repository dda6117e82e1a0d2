#include "preload/light/timers.h"

#include "collector/recording/recorder.h"
#include "common/util/heat.h"
#include "common/util/lock.h"
#include "common/util/patience.h"
#include "preload/driver/contexts.h"
#include "preload/driver/driver.h"
#include "preload/driver/interlock.h"

enum { TIMERS = 4096, CLOCKS = 64 };

/* The GPU's clock and the host's drift apart by less than one part in this many. */
enum { DRIFT_DIVISOR = 5000 };

/* The driver gives intervals as floats, which are exact to a few ns over this long. */
#define REFERENCE_LIFE_NS (100 * NS_PER_MS)
#define NEARLY_IDLE_NS (10 * NS_PER_US)
/* How much later a look sees the end of work than an event's stamp would put it, on an H100. */
#define LOOK_LAG_NS UINT64_C(3500)
#define PAUSE_PATIENCE_NS NS_PER_S

struct timer {
    struct timer *next;
    CUevent start, end, mark;
    struct gpu_clock *clock;
    uint64_t era; /* the clock's, when the events were made */
    uint64_t started, stopped;
    uint64_t seen_running, seen_ended; /* by looks at the mark */
    CUresult failure;                  /* of the second event, or of the mark */
    bool has_end;
    atomic_bool is_marked;
    atomic_uint holders; /* its work, and whoever looks at its mark */
};

static struct gpu_clock {
    _Atomic uint64_t context, era; /* a place is free while `context` is 0 */
    CUcontext handle;
    CUdevice device;
    struct timer *spare;

    /* The reading thread's own: an event that others are measured from, and when it happened. */
    struct timer *reference;
    int64_t reference_ns;
    uint64_t set_at;
} clocks[CLOCKS];

static struct lock lock;
static struct timer timers[TIMERS], *blank;
static size_t used;
static atomic_uint out, pauses, readers;

static struct gpu_clock *find_clock(uint64_t context)
{
    for (struct gpu_clock *clock = clocks; clock < clocks + CLOCKS; clock++)
        if (clock->context == context)
            return clock;
    return NULL;
}

/* Returns the current context's device. */
COLD static CUdevice add_clock(void)
{
    struct known_context context = contexts_current();
    struct gpu_clock *clock;

    if (!context.handle || !lock_take(&lock))
        return context.device;
    if (!find_clock(context.id) && (clock = find_clock(0))) {
        clock->handle = context.handle;
        clock->device = context.device;
        clock->context = context.id;
    }
    lock_release(&lock);
    return context.device;
}

/* Work runs in its stream's context, whichever is current. Returns whether that was pushed. */
static bool enter_context_of(CUstream stream)
{
    CUcontext own = NULL, current = NULL;

    return stream && stream != CU_STREAM_LEGACY && stream != CU_STREAM_PER_THREAD &&
           driver.stream_context && driver.context_current(&current) == CUDA_SUCCESS &&
           !(current && contexts_is_only_one()) &&
           driver.stream_context(stream, &own) == CUDA_SUCCESS && own != current &&
           driver.context_push(own) == CUDA_SUCCESS;
}

static void leave_context(bool was_pushed)
{
    CUcontext context;

    if (was_pushed)
        driver.context_pop(&context);
}

bool timers_locate(struct light_work *work, CUstream stream)
{
    bool was_pushed = enter_context_of(stream);

    work->context = contexts_current_id();
    if (work->context) {
        const struct gpu_clock *clock = find_clock(work->context);

        work->device = (uint8_t)(clock ? clock->device : add_clock());
    }
    leave_context(was_pushed);
    return work->context;
}

static void push(struct timer **list, struct timer *timer)
{
    timer->next = *list;
    *list = timer;
}

static struct timer *pop(struct timer **list)
{
    struct timer *timer = *list;

    if (timer)
        *list = timer->next;
    return timer;
}

static void shelve(struct timer *timer)
{
    if (--timer->holders || !lock_take(&lock))
        return;
    push(timer->era == timer->clock->era ? &timer->clock->spare : &blank, timer);
    lock_release(&lock);
}

COLD void timers_give_back(struct timer *timer)
{
    shelve(timer);
    out--;
}

bool timers_are_out(void)
{
    return out;
}

static struct timer *take(struct gpu_clock *clock)
{
    if (!lock_take(&lock))
        return NULL;

    struct timer *timer = pop(&clock->spare);

    if (!timer && (blank || used < TIMERS)) {
        timer = blank ? pop(&blank) : &timers[used++];
        *timer = (struct timer){.clock = clock, .era = clock->era};
    }
    lock_release(&lock);
    return timer;
}

static bool has_event(CUevent *event, unsigned flags)
{
    if (!*event && driver.event_create(event, flags) != CUDA_SUCCESS)
        *event = NULL;
    return *event;
}

COLD struct timer *timers_start(const struct light_work *work, CUstream stream)
{
    struct gpu_clock *clock = find_clock(work->context);
    struct timer *timer =
        clock && driver.event_record && driver.event_interval ? take(clock) : NULL;

    if (!timer)
        return NULL;
    out++;
    timer->holders = 1;
    timer->has_end = false;
    timer->seen_ended = 0;

    bool was_pushed = enter_context_of(stream);
    bool has_started =
        has_event(&timer->start, CU_EVENT_DEFAULT) && has_event(&timer->end, CU_EVENT_DEFAULT);

    timer->started = recorder_now();
    has_started = has_started && driver.event_record(timer->start, stream) == CUDA_SUCCESS;
    leave_context(was_pushed);
    if (has_started)
        return timer;
    timers_give_back(timer);
    return NULL;
}

static bool follow_with(struct timer *timer, CUevent *event, unsigned flags, CUstream stream)
{
    bool was_pushed = enter_context_of(stream);
    CUresult result =
        has_event(event, flags) ? driver.event_record(*event, stream) : CUDA_ERROR_INVALID_HANDLE;

    /* The errors of a kernel that has already faulted. Its timer stays, to tell of that. */
    bool has_faulted = result >= CUDA_ERROR_ILLEGAL_ADDRESS && result <= CUDA_ERROR_LAUNCH_FAILED;

    timer->stopped = recorder_now();
    timer->failure = has_faulted ? result : CUDA_SUCCESS;
    leave_context(was_pushed);
    return result == CUDA_SUCCESS || has_faulted;
}

COLD bool timers_stop(struct timer *timer, CUstream stream)
{
    timer->has_end = follow_with(timer, &timer->end, CU_EVENT_DEFAULT, stream);
    return timer->has_end;
}

bool timers_mark(struct timer *timer, CUstream stream)
{
    timer->seen_running = recorder_now();
    if (!follow_with(timer, &timer->mark, CU_EVENT_DISABLE_TIMING, stream))
        return false;
    timer->holders++;
    timer->is_marked = true;
    return true;
}

void timers_unmark(struct timer *timer)
{
    timer->is_marked = false;
    shelve(timer);
}

static bool measure(CUevent from, CUevent to, int64_t *ns)
{
    float ms = 0;
    CUresult result = driver.event_interval(&ms, from, to);

    *ns = (int64_t)((double)ms * (double)NS_PER_MS);
    return result == CUDA_SUCCESS;
}

/*
 * An event happens no sooner than it is recorded, and on an idle stream at once. So the earliest
 * events set the clock, and each one that is nearly as early takes up the drift since the last.
 */
static int64_t correction(struct gpu_clock *clock, const struct timer *timer, int64_t start,
                          int64_t end)
{
    int64_t late = start - (int64_t)timer->started, ahead = end - (int64_t)recorder_now();
    int64_t drift = (int64_t)(since(clock->set_at, timer->started) / DRIFT_DIVISOR);

    if (late >= drift + (int64_t)NEARLY_IDLE_NS)
        return ahead > 0 ? -(ahead < late ? ahead : late) : 0;
    if (timer->started > clock->set_at)
        clock->set_at = timer->started;
    return -(late < drift ? late : drift);
}

static enum timer_state state_of(const struct timer *timer, CUevent event)
{
    CUresult result = timer->failure ? timer->failure : driver.event_query(event);

    if (result == CUDA_SUCCESS)
        return TIMER_READ;
    return result == CUDA_ERROR_NOT_READY ? TIMER_RUNNING : TIMER_FAULTED;
}

/* Takes the end from the looks at the mark. False if they leave it too vague. */
static bool end_by_looks(const struct timer *timer, struct timer_reading *reading)
{
    enum { LEAST_PRECISION = 4 };
    uint64_t doubt = since(timer->seen_running, timer->seen_ended);
    uint64_t length = since(reading->start + LOOK_LAG_NS, timer->seen_ended - doubt / 2);

    reading->end = reading->start + length;
    reading->stopped = timer->started;
    return doubt <= NEARLY_IDLE_NS || doubt <= length / LEAST_PRECISION;
}

static enum timer_state read_events(struct timer *timer, struct timer_reading *reading)
{
    struct gpu_clock *clock = timer->clock;
    enum timer_state state = state_of(timer, timer->has_end ? timer->end : timer->mark);
    int64_t length = 0, offset = 0;

    if (state != TIMER_READ)
        return state;
    if (clock->reference && clock->reference->era != timer->era) {
        shelve(clock->reference);
        clock->reference = NULL;
    }
    if ((timer->has_end && !measure(timer->start, timer->end, &length)) || length < 0 ||
        (clock->reference && !measure(clock->reference->start, timer->start, &offset)))
        return TIMER_LOST;
    if (!clock->reference) {
        clock->reference_ns = (int64_t)timer->started;
        clock->set_at = timer->started;
    }
    clock->reference_ns += correction(clock, timer, clock->reference_ns + offset,
                                      clock->reference_ns + offset + length);
    reading->start = (uint64_t)(clock->reference_ns + offset);
    reading->stopped = timer->stopped;
    reading->end = reading->start + (uint64_t)length;
    if (!clock->reference || offset > (int64_t)REFERENCE_LIFE_NS) {
        if (clock->reference)
            shelve(clock->reference);
        clock->reference = timer;
        clock->reference_ns += offset;
    }
    /* If the second event came well after the work's end, the stream did something else too. */
    if (timer->has_end && (!timer->seen_ended || reading->end < timer->seen_ended + NEARLY_IDLE_NS))
        return TIMER_READ;
    return end_by_looks(timer, reading) ? TIMER_READ : TIMER_LOST;
}

static enum timer_state read_mark(struct timer *timer, struct timer_reading *unused)
{
    uint64_t before = recorder_now();
    enum timer_state state = state_of(timer, timer->mark);

    (void)unused;
    if (state == TIMER_RUNNING)
        timer->seen_running = before;
    else
        timer->seen_ended = recorder_now();
    return state;
}

static enum timer_state read_start(struct timer *timer, struct timer_reading *unused)
{
    (void)unused;
    return state_of(timer, timer->start);
}

typedef enum timer_state (*timer_reader)(struct timer *timer, struct timer_reading *reading);

static enum timer_state read_in_context(timer_reader read, struct timer *timer,
                                        struct timer_reading *reading)
{
    if (timer->era != timer->clock->era ||
        driver.context_push(timer->clock->handle) != CUDA_SUCCESS)
        return TIMER_LOST;

    enum timer_state state = read(timer, reading);

    leave_context(true);
    return state;
}

static enum timer_state read_if_allowed(timer_reader read, struct timer *timer,
                                        struct timer_reading *reading)
{
    enum timer_state state = TIMER_UNREADABLE;

    readers++;
    if (!pauses && interlock_enter_wait()) {
        state = read_in_context(read, timer, reading);
        interlock_leave_wait();
    }
    readers--;
    return state;
}

enum timer_state timers_look(struct timer *timer)
{
    return read_if_allowed(read_mark, timer, NULL);
}

bool timers_has_begun(struct timer *timer)
{
    return read_if_allowed(read_start, timer, NULL) == TIMER_READ;
}

enum timer_state timers_read(struct timer *timer, struct timer_reading *reading)
{
    if (timer->is_marked)
        return pauses || interlock_capture_is_open() ? TIMER_UNREADABLE : TIMER_RUNNING;

    enum timer_state state = read_if_allowed(read_events, timer, reading);

    if (state == TIMER_RUNNING || state == TIMER_UNREADABLE)
        return state;
    if (timer != timer->clock->reference)
        shelve(timer);
    out--;
    return state;
}

void timers_pause(void)
{
    struct patience patience = {PAUSE_PATIENCE_NS};

    pauses++;
    while (readers && patience_nap(&patience))
        continue;
}

void timers_resume(void)
{
    pauses--;
}

void timers_forget(uint64_t id, CUcontext handle)
{
    bool is_locked = lock_take(&lock);

    for (struct gpu_clock *clock = clocks; clock < clocks + CLOCKS; clock++) {
        if (!clock->context || (id && clock->context != id) || (handle && clock->handle != handle))
            continue;
        clock->era++;
        if (!is_locked)
            continue;
        while (clock->spare)
            push(&blank, pop(&clock->spare));
        clock->context = 0;
    }
    if (is_locked)
        lock_release(&lock);
}
