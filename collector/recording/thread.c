#include "collector/recording/thread.h"

#include "common/util/filters.h"
#include "common/util/heat.h"
#include "common/util/invariant.h"

#include <pthread.h>
#include <stdatomic.h>
#include <sys/syscall.h>
#include <unistd.h>

_Thread_local struct thread_state this_thread __attribute__((tls_model("initial-exec")));

COLD static uint32_t ask_id(void)
{
    return this_thread.id = (uint32_t)syscall(SYS_gettid);
}

uint32_t thread_id(void)
{
    return this_thread.id ? this_thread.id : ask_id();
}

/* A later destructor may register a clean-up again, and the C library then calls this again. */
static void run_cleanups(void *unused)
{
    (void)unused;
    for (size_t i = 0; i < THREAD_CLEANUPS; i++) {
        void (*cleanup)(void) = this_thread.cleanups[i];

        this_thread.cleanups[i] = NULL;
        if (cleanup)
            cleanup();
    }
}

/* Not pthread_once, whose other callers would wait for ever if the first one never came back. */
static bool find_key(pthread_key_t *key)
{
    static _Atomic pthread_key_t shared; /* one more than the key, so that 0 is none */
    pthread_key_t none = 0;

    if (!shared && pthread_key_create(key, run_cleanups) == 0 &&
        !atomic_compare_exchange_strong(&shared, &none, *key + 1))
        pthread_key_delete(*key);
    *key = shared - 1;
    return *key + 1 != 0;
}

void thread_at_end(void (*cleanup)(void))
{
    pthread_key_t key;
    size_t i = 0;

    while (i < THREAD_CLEANUPS && this_thread.cleanups[i])
        i++;
    INVARIANT(i < THREAD_CLEANUPS);
    if (i < THREAD_CLEANUPS && find_key(&key) && pthread_setspecific(key, &this_thread) == 0)
        this_thread.cleanups[i] = cleanup;
}

bool thread_sample(uint32_t period)
{
    this_thread.random = this_thread.random * 1664525U + 1013904223U;
    return (uint64_t)this_thread.random * period >> 32 == 0;
}

void thread_find_stack(uintptr_t *low, uintptr_t *high)
{
    pthread_attr_t attributes;
    void *base = NULL;
    size_t size = 0;

    /* It asks for the thread's processors too. */
    if (filters_allow(SYS_sched_getaffinity) &&
        pthread_getattr_np(pthread_self(), &attributes) == 0) {
        pthread_attr_getstack(&attributes, &base, &size);
        pthread_attr_destroy(&attributes);
    }
    *low = (uintptr_t)base;
    *high = (uintptr_t)base + size;
}
