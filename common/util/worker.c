#include "common/util/worker.h"

#include "common/util/filters.h"
#include "common/util/heat.h"
#include "common/util/patience.h"

#include <linux/futex.h>
#include <pthread.h>
#include <signal.h>
#include <sys/syscall.h>
#include <unistd.h>

static atomic_uint count;

static void await_wake(struct worker *worker)
{
    struct timespec period = clock_timespec(worker->period_ns);

    syscall(SYS_futex, &worker->is_woken, FUTEX_WAIT_PRIVATE, 0, &period);
    atomic_exchange(&worker->is_woken, false);
}

static void wake(struct worker *worker)
{
    if (!atomic_exchange(&worker->is_woken, true))
        syscall(SYS_futex, &worker->is_woken, FUTEX_WAKE_PRIVATE, 1);
}

static void *worker_main(void *argument)
{
    struct worker *worker = argument;

    worker->thread_id = (int)syscall(SYS_gettid);
    count++;
    for (;;) {
        await_wake(worker);
        if (!worker->is_running)
            break;
        worker->ticks_begun++;
        worker->tick(worker->argument);
        worker->ticks_ended++;
    }
    if (worker->at_stop)
        worker->at_stop(worker->argument);
    count--;
    worker->has_thread = false;
    return NULL;
}

bool worker_start(struct worker *worker, const char *name)
{
    sigset_t all, saved;
    pthread_t thread;

    worker->is_woken = false;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &saved);
    worker->is_running = worker->has_thread = true;

    bool started = pthread_create(&thread, NULL, worker_main, worker) == 0;

    if (started) {
        pthread_setname_np(thread, name);
        /* Joining would free memory, and a handler that calls exit may have interrupted malloc. */
        pthread_detach(thread);
    } else {
        worker->is_running = worker->has_thread = false;
    }
    pthread_sigmask(SIG_SETMASK, &saved, NULL);
    return started;
}

COLD void worker_wake(struct worker *worker)
{
    if (worker->is_running)
        wake(worker);
}

bool worker_await_tick(struct worker *worker, uint64_t patience_ns)
{
    struct patience patience = {patience_ns};
    uint64_t begun = worker->ticks_begun;

    worker_wake(worker);
    while (worker->ticks_ended <= begun && worker->has_thread && patience_nap(&patience))
        continue;
    return worker->ticks_ended > begun;
}

/* By its clock, since a sandbox may kill a process that sends signals, even the null one. */
static bool exists(int thread)
{
    struct timespec unused;

    return thread && filters_allow(SYS_clock_gettime) &&
           clock_gettime(clock_of_thread((uint32_t)thread), &unused) == 0;
}

bool worker_stop(struct worker *worker, uint64_t patience_ns)
{
    struct patience patience = {patience_ns};

    if (atomic_exchange(&worker->is_running, false))
        wake(worker);
    while (worker->has_thread && patience_nap(&patience))
        continue;
    return !worker->has_thread;
}

void worker_remove(struct worker *worker, uint64_t patience_ns)
{
    struct patience patience = {patience_ns};

    worker_stop(worker, 0);
    while ((worker->has_thread || exists(worker->thread_id)) && patience_nap(&patience))
        continue;
    worker->thread_id = 0;
}

unsigned worker_count(void)
{
    return count;
}
