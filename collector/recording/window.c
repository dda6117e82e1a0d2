#include "collector/recording/window.h"

#include "collector/recording/recorder.h"

#include <pthread.h>

enum request { NOT_ASKED, ASKED_TO_START, ASKED_TO_STOP };

static _Atomic enum request request;
static atomic_int open_ranges;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static uint64_t recorded_until;
static int recorded_state = -1;

bool window_is_open(uint64_t now)
{
    const struct settings *settings = &process.settings;
    enum request asked = request;

    return (asked == NOT_ASKED ? !settings->paused : asked == ASKED_TO_START) &&
           (!settings->range || open_ranges > 0) && now >= settings->delay_ns &&
           (!settings->duration_ns || now - settings->delay_ns < settings->duration_ns);
}

static void record_state(uint64_t time)
{
    bool is_open = window_is_open(time);

    if (is_open != recorded_state &&
        recorder_write(
            &(struct record){RECORD_WINDOW, .window = {.time = time, .is_open = is_open}}))
        recorded_state = is_open;
}

static void catch_up(void)
{
    const struct settings *settings = &process.settings;
    const uint64_t edges[] = {settings->delay_ns, settings->delay_ns + settings->duration_ns};
    uint64_t now = recorder_now();

    if (!recorder_is_open())
        return;
    for (size_t i = 0; i < 2; i++)
        if (edges[i] > recorded_until && edges[i] <= now)
            record_state(edges[i]);
    record_state(now);
    recorded_until = now;
}

static void change(enum request asked, int ranges)
{
    pthread_mutex_lock(&lock);
    catch_up();
    if (asked != NOT_ASKED)
        request = asked;
    open_ranges += ranges;
    catch_up();
    pthread_mutex_unlock(&lock);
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
    lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
}
