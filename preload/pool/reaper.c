#include "preload/pool/reaper.h"

#include "collector/recording/recorder.h"
#include "collector/recording/thread.h"
#include "common/util/worker.h"
#include "preload/driver/contexts.h"
#include "preload/driver/driver.h"
#include "preload/driver/gate.h"
#include "preload/pool/cache.h"

enum { POLLS = 8 };

static bool is_drained(CUcontext context)
{
    CUresult result = CUDA_ERROR_NOT_READY;
    CUevent event;

    if (driver.context_push(context) != CUDA_SUCCESS)
        return false;
    if (driver.event_create(&event, CU_EVENT_DISABLE_TIMING) == CUDA_SUCCESS) {
        if (driver.context_record(context, event) == CUDA_SUCCESS)
            for (int poll = 0; poll < POLLS && result == CUDA_ERROR_NOT_READY; poll++) {
                clock_sleep(10 * NS_PER_US);
                result = driver.event_query(event);
            }
        driver.event_destroy(event);
    }
    driver.context_pop(&context);
    return result == CUDA_SUCCESS;
}

/*
 * The driver's free waits for running kernels and blocks every other thread's launches meanwhile.
 * From this thread that could stall the program, or deadlock it, so it frees only on a quiet GPU.
 */
static void tick(void *unused)
{
    CUcontext contexts[MAX_CONTEXTS];

    (void)unused;
    this_thread.is_inside = true;
    if (!pool_has_expired(cache_pool, recorder_now()))
        return;
    pool_hold_releases(cache_pool);
    if (gate_close()) {
        size_t busy = contexts_list(contexts);

        while (busy && is_drained(contexts[busy - 1]))
            busy--;
        if (!busy)
            pool_expire(cache_pool, recorder_now());
        gate_open();
    }
    pool_allow_releases(cache_pool);
}

static struct worker reaper = {.tick = tick, .period_ns = 500 * NS_PER_MS};

void reaper_start(void)
{
    if (driver.context_record)
        worker_start(&reaper, "cuprof-reaper");
}

void reaper_stop(void)
{
    worker_stop(&reaper, NS_PER_S);
}
