/* Every way to end, after the same 100 allocations and 10 kernels. */
#include "tests/e2e/programs/support.h"

#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/mman.h>

static CUdeviceptr freed_at_exit;

static void work(void)
{
    CUdeviceptr block;

    for (int i = 0; i < 100; i++)
        MUST(cuMemAlloc(&block, 1000));
    support_kernels(inspect, 10);
}

SCENARIO(ending)
{
    work();
    /* GPU work is promised once it has been over for half a second. */
    support_sleep(600);
    if (support_is("abort"))
        abort();
    if (support_is("segfault"))
        *(volatile char *)mmap(NULL, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) = 1;
    if (support_is("_exit"))
        _exit(5);
    support_pause();
}

static void *launch_beside(void *count)
{
    MUST(cuCtxSetCurrent(context));

    CUstream fast = support_stream();

    for (uintptr_t i = 0; i < (count ? (uintptr_t)count : 5); i++)
        support_launch(inspect, 0, 0, 0, fast);
    MUST(cuStreamSynchronize(fast));
    return NULL;
}

/* Behind it come 5 launches from another thread, and 7 or very many from its own. */
SCENARIO(long_kernel)
{
    work();
    support_launch(bump, 0, 0, (support_is("crowded") ? 20000 : 5000) * MS, support_stream());
    support_in_threads(launch_beside, 1, 0);
    launch_beside((void *)(uintptr_t)(support_is("crowded") ? 70000 : 7));
    support_sleep(support_is("crowded") ? 1200 : 600);
    if (!support_is("returns"))
        raise(SIGKILL);
}

/* The real driver may have shut down by now, so any answer will do. */
__attribute__((destructor)) static void free_late(void)
{
    CUdeviceptr block;

    if (freed_at_exit) {
        SHOW(cuMemFree(freed_at_exit));
        SHOW(cuMemAlloc(&block, MIB));
    }
}

SCENARIO(destructor)
{
    MUST(cuMemAlloc(&freed_at_exit, 2 * MIB));
    support_prime(MIB);
}

static void *keep_going(void *unused)
{
    CUdeviceptr block;
    uint64_t zero = 0;

    cuCtxSetCurrent(context);
    while (cuMemAlloc(&block, 4 * KIB) == CUDA_SUCCESS) {
        cuLaunchKernel(bump, 1, 1, 1, 1, 1, 1, 0, NULL, (void *[]){&block, &zero, &zero}, NULL);
        cuMemFree(block);
    }
    return unused;
}

SCENARIO(threads_at_exit)
{
    pthread_t thread;

    work();
    for (int i = 0; i < 4; i++)
        MUST(pthread_create(&thread, NULL, keep_going, NULL));
    support_sleep(50);
}

SCENARIO(flood)
{
    for (int i = 0; i < 400000; i++) {
        support_prime(4 * KIB);
        /* Lets the trace keep up, so that it is the size limit that is met and not the ring's. */
        if (i % 20000 == 0)
            support_sleep(10);
    }
    puts("done");
}

/* Prints how many allocations have returned, until it is killed in the middle of one. */
static void *count_aloud(void *unused)
{
    static atomic_ulong returned;

    MUST(cuCtxSetCurrent(context));
    for (int round = 0; round < 10000; round++) {
        for (int i = 0; i < 500; i++)
            support_prime(4 * KIB);
        printf("%lu\n", atomic_fetch_add(&returned, 500) + 500);
        support_sleep(1);
    }
    return unused;
}

SCENARIO(busy)
{
    support_in_threads(count_aloud, 4, 0);
}
