/*
 * A background thread that calls one function periodically and never receives a signal. Other
 * threads wait for it only with a limit, and without allocating, so they may be in a handler.
 */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

struct worker {
    void (*tick)(void *argument);
    void (*at_stop)(void *argument); /* may be NULL; the last thing that the thread does */
    void *argument;
    uint64_t period_ns;
    atomic_uint is_woken; /* a futex: glibc 2.28 has no semaphore that waits by a steady clock */
    _Atomic uint64_t ticks_begun, ticks_ended;
    atomic_bool is_running, has_thread;
    _Atomic int thread_id;
};

/* The caller fills in the first four fields. */
bool worker_start(struct worker *worker, const char *name);

/* Brings the next tick forward. Any thread. */
void worker_wake(struct worker *worker);

/* Returns true once a whole tick has run that began after this call. Any other thread. */
bool worker_await_tick(struct worker *worker, uint64_t patience_ns);

/* Returns whether the thread is done with `worker`. If not, it stops when it can. */
bool worker_stop(struct worker *worker, uint64_t patience_ns);

/*
 * Also waits until the kernel has let the thread go. Not at exit: as a thread ends, the C library
 * may free memory, and a handler that calls exit may have interrupted malloc.
 */
void worker_remove(struct worker *worker, uint64_t patience_ns);

/* Never more than there are, except in a forked child. */
unsigned worker_count(void);
