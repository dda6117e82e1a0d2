#include "preload/pool/reaper.h"

#include "collector/recording/recorder.h"
#include "collector/recording/thread.h"
#include "common/util/worker.h"
#include "preload/driver/contexts.h"
#include "preload/driver/driver.h"
#include "preload/driver/interlock.h"
#include "preload/pool/cache.h"

#define IDLE_PATIENCE_NS (500 * NS_PER_US)
#define HOLD_NS (100 * NS_PER_MS)

/*
 * The driver's free waits for running kernels and blocks every other thread's launches meanwhile.
 * From this thread that could stall the program, or deadlock it, so it frees only on a quiet GPU.
 */
static void tick(void *unused)
{
    (void)unused;
    this_thread.is_inside = true;
    if (!pool_has_expired(cache_pool, recorder_now()) || !pool_begin_release(cache_pool))
        return;
    if (interlock_close(0, HOLD_NS)) {
        if (contexts_are_idle(IDLE_PATIENCE_NS) && interlock_has_held())
            pool_expire(cache_pool, recorder_now());
        interlock_open();
    }
    pool_end_release(cache_pool);
}

static struct worker reaper = {.tick = tick, .period_ns = 500 * NS_PER_MS};

void reaper_start(void)
{
    if (cache_pool && driver.context_record)
        worker_start(&reaper, "cuprof-reaper");
}

void reaper_stop(uint64_t patience_ns)
{
    worker_stop(&reaper, patience_ns);
}
