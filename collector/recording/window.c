#include "collector/recording/window.h"

#include "collector/recording/recorder.h"
#include "common/util/heat.h"
#include "common/util/lock.h"

enum window_request { NOT_ASKED, ASKED_TO_START, ASKED_TO_STOP };

HOT_DATA static _Atomic enum window_request request;
static atomic_int open_ranges;

enum { UNRECORDED = -1, MAX_EDGES = 4 };

/* Gives changes their order. Their records are written after it is released. */
static struct lock lock;
static uint64_t recorded_until;
static atomic_int recorded_state = UNRECORDED;

/* One change can find both ends of --duration passed, a state not yet recorded, and its own. */
struct window_edges {
    size_t count;
    struct record_window at[MAX_EDGES];
};

bool window_is_open(uint64_t now)
{
    const struct settings *settings = &process.settings;
    enum window_request asked = request;

    return (USUALLY(asked == NOT_ASKED) ? !settings->paused : asked == ASKED_TO_START) &&
           (USUALLY(!settings->range) || open_ranges > 0) && now >= settings->delay_ns &&
           (USUALLY(!settings->duration_ns) || now - settings->delay_ns < settings->duration_ns);
}

static void add_edge(struct window_edges *edges, uint64_t time)
{
    bool is_open = window_is_open(time);

    if (atomic_exchange(&recorded_state, is_open) != is_open)
        edges->at[edges->count++] = (struct record_window){.time = time, .is_open = is_open};
}

/* Times always rise, so that a reader finds the order whichever thread writes first. */
static void add_edges_until(struct window_edges *edges, uint64_t now)
{
    const struct settings *settings = &process.settings;
    const uint64_t timed[] = {settings->delay_ns, settings->delay_ns + settings->duration_ns};

    if (now <= recorded_until)
        now = recorded_until + 1;
    for (size_t i = 0; i < 2; i++)
        if (timed[i] > recorded_until && timed[i] <= now)
            add_edge(edges, timed[i]);
    add_edge(edges, now);
    recorded_until = now;
}

/* Without the lock the change still takes effect, and the next update records it. */
static void change(enum window_request asked, int ranges)
{
    struct window_edges edges = {0};
    uint64_t now = recorder_now();
    bool is_locked = recorder_is_open() && (lock_take(&lock) || lock_inherit(&lock));

    if (is_locked)
        add_edges_until(&edges, now);
    if (asked != NOT_ASKED)
        request = asked;
    open_ranges += ranges;
    if (is_locked) {
        add_edge(&edges, ++recorded_until);
        lock_release(&lock);
    }
    for (size_t i = 0; i < edges.count; i++)
        if (!recorder_write(&(struct record){RECORD_WINDOW, .window = edges.at[i]}))
            recorded_state = UNRECORDED;
}

void window_set_started(bool started)
{
    change(started ? ASKED_TO_START : ASKED_TO_STOP, 0);
}

void window_enter_range(void)
{
    change(NOT_ASKED, 1);
}

void window_leave_range(void)
{
    change(NOT_ASKED, -1);
}

void window_update(void)
{
    change(NOT_ASKED, 0);
}

void window_after_fork(void)
{
    lock_reopen_after_fork(&lock);
}
