#include "report/util/parallel.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>

/* The demangler recurses once for each character of a name, at worst. */
enum { MAX_THREADS = 16, THREAD_STACK = 16 << 20 };

struct tasks {
    size_t count;
    void (*task)(void *context, size_t index);
    void *context;
    atomic_size_t next;
};

static void *do_some(void *argument)
{
    struct tasks *tasks = argument;

    for (size_t i; (i = tasks->next++) < tasks->count;)
        tasks->task(tasks->context, i);
    return NULL;
}

void parallel_each(size_t count, void (*task)(void *context, size_t index), void *context)
{
    struct tasks tasks = {count, task, context};
    pthread_t threads[MAX_THREADS];
    pthread_attr_t attributes;
    size_t started = 0;
    cpu_set_t cpus;
    size_t wanted = sched_getaffinity(0, sizeof cpus, &cpus) == 0 ? (size_t)CPU_COUNT(&cpus) : 1;

    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, THREAD_STACK);
    while (started + 1 < wanted && started + 1 < count && started + 1 < MAX_THREADS &&
           pthread_create(&threads[started], &attributes, do_some, &tasks) == 0)
        started++;
    pthread_attr_destroy(&attributes);
    do_some(&tasks);
    while (started)
        pthread_join(threads[--started], NULL);
}
