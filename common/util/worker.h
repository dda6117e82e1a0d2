/* A background thread that calls one function periodically and never receives a signal. */
#pragma once

#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

struct worker {
    void (*tick)(void *argument);
    void *argument;
    uint64_t period_ns;
    pthread_t thread;
    sem_t wake;
    atomic_bool running;
};

/* The caller fills in the first three fields. */
bool worker_start(struct worker *worker, const char *name);

/* Brings the next tick forward. Any thread. */
void worker_wake(struct worker *worker);

/* Waits at most `patience_ns` for a tick in progress. Returns whether the thread has ended. */
bool worker_stop(struct worker *worker, uint64_t patience_ns);
