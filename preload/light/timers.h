/*
 * Pairs of events that time GPU work, and each context's clock. The program's threads start and
 * stop timers; one other thread reads them.
 */
#pragma once

#include "preload/light/work.h"

#include <cuda.h>

enum timer_state {
    TIMER_READ,
    TIMER_RUNNING,
    TIMER_UNREADABLE, /* for now: a capture is open, or a context is ending */
    TIMER_LOST,       /* with its context */
    TIMER_FAULTED,
};

/* When the GPU reached the two events, on the trace's clock. */
struct timer_reading {
    uint64_t start, end;
    uint64_t stopped; /* when the host had recorded the second */
};

/* Sets the work's context and device to the stream's. False if it has none. */
bool timers_locate(struct light_work *work, CUstream stream);

/* NULL if there is no timer to be had. The stream is not being captured. */
struct timer *timers_start(const struct light_work *work, CUstream stream);
bool timers_stop(struct timer *timer, CUstream stream);
void timers_give_back(struct timer *timer);
bool timers_are_out(void);

/*
 * Instead of timers_stop, or before it: follows the work with an event that takes no time stamp.
 * Until timers_unmark, the timer counts as running, and one thread at a time may look at it. The
 * looks that come before and after the work's end say when that was.
 */
bool timers_mark(struct timer *timer, CUstream stream);
enum timer_state timers_look(struct timer *timer);
bool timers_has_begun(struct timer *timer);
void timers_unmark(struct timer *timer);

/* Never waits for the GPU. Unless it is still running or unreadable, the timer is given back. */
enum timer_state timers_read(struct timer *timer, struct timer_reading *reading);

/* Around a call that may end a context: no event is read in between. */
void timers_pause(void);
void timers_resume(void);

/* While paused: the events of the context with this id or handle are gone. With neither, all are.
 */
void timers_forget(uint64_t id, CUcontext handle);
