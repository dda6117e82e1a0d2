#include "common/util/worker.h"

#include "common/util/clock.h"

#include <signal.h>

static void *worker_main(void *argument)
{
    struct worker *worker = argument;

    for (;;) {
        struct timespec deadline = clock_timespec(clock_now() + worker->period_ns);

        sem_clockwait(&worker->wake, CLOCK_MONOTONIC, &deadline);
        if (!atomic_load(&worker->running))
            return NULL;
        worker->tick(worker->argument);
    }
}

bool worker_start(struct worker *worker, const char *name)
{
    sigset_t all, saved;

    sem_init(&worker->wake, 0, 0);
    atomic_store(&worker->running, true);
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &saved);

    bool started = pthread_create(&worker->thread, NULL, worker_main, worker) == 0;

    pthread_sigmask(SIG_SETMASK, &saved, NULL);
    if (started)
        pthread_setname_np(worker->thread, name);
    else
        atomic_store(&worker->running, false);
    return started;
}

void worker_wake(struct worker *worker)
{
    if (atomic_load(&worker->running))
        sem_post(&worker->wake);
}

bool worker_stop(struct worker *worker, uint64_t patience_ns)
{
    if (!atomic_exchange(&worker->running, false))
        return true;
    sem_post(&worker->wake);

    struct timespec deadline = clock_timespec(clock_read(CLOCK_REALTIME) + patience_ns);

    return pthread_timedjoin_np(worker->thread, NULL, &deadline) == 0;
}
