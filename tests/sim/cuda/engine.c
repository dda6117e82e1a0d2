/* The thread that stands for the GPUs: it runs queued work in stream order, in real time. */
#include "tests/sim/cuda/driver.h"

#include <signal.h>
#include <utlist.h>

enum { MAX_QUEUED = 1024, SHORTEST_WORK_NS = 1 * US, SHORTEST_SLEEP_NS = 20 * US };

static pthread_cond_t arrived = PTHREAD_COND_INITIALIZER, progressed = PTHREAD_COND_INITIALIZER;
static struct work *queue;
static size_t queued;
static uint64_t last_serial;
static struct worked worked[MAX_DEVICES];

static void add_worked(struct worked *sum, const struct work *work, uint64_t until)
{
    if (work->kind == WORK_KERNEL && work->start)
        *(strstr(work->name, "bump") ? &sum->adding_ns : &sum->reading_ns) +=
            (until < work->end ? until : work->end) - work->start;
}

struct worked engine_worked(uint32_t device)
{
    pthread_mutex_lock(&driver_lock);

    struct worked sum = worked[device];

    for (const struct work *work = queue; work; work = work->next)
        if (work->device == device)
            add_worked(&sum, work, simulated_now());
    pthread_mutex_unlock(&driver_lock);
    return sum;
}

static void start(struct work *work)
{
    CUcontext context = work->stream->owner;

    work->start = simulated_now();
    if (work->begins_graph)
        work->stream->graph_start = work->start;
    if (work->kind == WORK_GRAPH_END) {
        work->start = work->stream->graph_start;
    } else if (context->failure) {
        work->ns = 0;
    } else if (work->kind == WORK_KERNEL) {
        context->failure = kernels_run(work);
    } else if (work->kind == WORK_HOST) {
        pthread_mutex_unlock(&driver_lock);
        work->function(work->argument);
        pthread_mutex_lock(&driver_lock);
    } else {
        copies_run(work);
    }
    work->end = simulated_now() + SHORTEST_WORK_NS + work->ns;
}

static void finish(struct work *work)
{
    const struct observer *observer = simulated_driver.observer;

    if (observer)
        observer->finished(work);
    add_worked(&worked[work->device], work, work->end);
    work->stream->pending--;
    queued--;
    events_stamp(work->end);
    free(work);
    pthread_cond_broadcast(&progressed);
}

/* The legacy stream and the blocking streams of a context wait for each other. */
static bool is_held_up(CUstream stream, uint64_t pass)
{
    CUcontext context = stream->owner;

    return stream->busy_in == pass || (stream->is_blocking && context->legacy_busy_in == pass) ||
           (stream == context->legacy && context->blocking_busy_in == pass);
}

static void hold_up(CUstream stream, uint64_t pass)
{
    stream->busy_in = pass;
    if (stream == stream->owner->legacy)
        stream->owner->legacy_busy_in = pass;
    if (stream->is_blocking)
        stream->owner->blocking_busy_in = pass;
}

/* Returns when the next running work ends. */
static uint64_t advance(uint64_t pass)
{
    uint64_t due = UINT64_MAX;

    for (struct work *work = queue, *next; work; work = next) {
        if (!work->start && !is_held_up(work->stream, pass))
            start(work);
        next = work->next;
        if (work->start && work->end < simulated_now() + SHORTEST_SLEEP_NS) {
            while (simulated_now() < work->end)
                continue;
            DL_DELETE(queue, work);
            finish(work);
            continue;
        }
        hold_up(work->stream, pass);
        if (work->start && work->end < due)
            due = work->end;
    }
    return due;
}

static void *run(void *unused)
{
    pthread_mutex_lock(&driver_lock);
    for (uint64_t pass = 1; pass; pass++) {
        uint64_t due = advance(pass);
        struct timespec until = {(time_t)(due / 1000000000), (long)(due % 1000000000)};

        pthread_cond_timedwait(&arrived, &driver_lock, &until);
    }
    return unused;
}

static void start_thread(void)
{
    sigset_t all, saved;
    pthread_t thread;

    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &saved);
    if (pthread_create(&thread, NULL, run, NULL) != 0)
        abort();
    pthread_detach(thread);
    pthread_sigmask(SIG_SETMASK, &saved, NULL);
}

void engine_queue(CUstream stream, const struct work *work)
{
    const struct observer *observer = simulated_driver.observer;
    struct work *copy = driver_new(sizeof *copy);

    while (queued >= MAX_QUEUED)
        pthread_cond_wait(&progressed, &driver_lock);
    if (!last_serial)
        start_thread();
    *copy = *work;
    copy->stream = stream;
    copy->stream_id = stream->id;
    copy->serial = ++last_serial;
    contexts_describe(stream->owner, &copy->device, &copy->context);
    copy->ticket = observer ? observer->queued(copy) : 0;
    stream->pending++;
    queued++;
    /* As quick as on a GPU, however long this machine takes to wake a thread. */
    if (stream->pending == 1 && copy->kind == WORK_FILL && !copy->ns && !stream->is_blocking &&
        copy->target.memory == DEVICE) {
        start(copy);
        while (simulated_now() < copy->end)
            continue;
        finish(copy);
        return;
    }
    DL_APPEND(queue, copy);
    pthread_cond_signal(&arrived);
}

uint64_t engine_last_serial(void)
{
    return last_serial;
}

bool engine_is_done(CUcontext context, CUstream stream, uint64_t serial)
{
    for (const struct work *work = queue; work && work->serial <= serial; work = work->next)
        if (work->stream->owner == context &&
            (!stream || work->stream == stream ||
             (stream == context->legacy && work->stream->is_blocking)))
            return false;
    return true;
}

static void unlock(void *mutex)
{
    pthread_mutex_unlock(mutex);
}

/* A thread that is cancelled here leaves the driver usable. */
CUresult engine_wait(CUcontext context, CUstream stream, uint64_t serial)
{
    if (engine_is_done(context, stream, serial))
        return context->failure;
    pthread_cleanup_push(unlock, &driver_lock);
    while (!engine_is_done(context, stream, serial))
        pthread_cond_wait(&progressed, &driver_lock);
    pthread_cleanup_pop(false);
    return context->failure;
}
