#include "preload/hooks/submit.h"

#include "collector/annotations/ranges.h"
#include "collector/cupti/graph_products.h"
#include "collector/cupti/origins.h"
#include "collector/cupti/subscriber.h"
#include "collector/host/sampler.h"
#include "collector/recording/recorder.h"
#include "collector/recording/window.h"
#include "common/util/heat.h"
#include "preload/driver/interlock.h"
#include "preload/hooks/sampled_work.h"
#include "preload/light/light.h"
#include "preload/pool/cache.h"

enum { WATCH_PERIOD = 64 };

bool submit_is_recorded(void)
{
    return USUALLY(light_is_on()) || subscriber_is_tracing();
}

void submit_origin(struct origin *origin, CUstream stream)
{
    uint64_t now = recorder_now();

    /* A thread that calls CUDA from Python may get a new interpreter state at any time. */
    if (now - this_thread.last_submit_ns > NS_PER_MS || thread_sample(WATCH_PERIOD))
        sampler_watch();
    this_thread.last_submit_ns = now;

    uint32_t thread = thread_id(), scope = ranges_current_scope();
    bool is_hidden = !window_is_open(now) || interlock_is_capturing(stream);

    *origin = (struct origin){.time = now,
                              .thread = thread,
                              .label = this_thread.label,
                              .is_on_legacy_stream = !stream || stream == CU_STREAM_LEGACY,
                              .scope = scope,
                              .is_hidden = is_hidden};
}

void submit_take_product(struct origin *origin, CUstream stream)
{
    origin->product = thread_take_product();
    if (SELDOM(origin->is_hidden) && origin->product &&
        (light_is_on() || process.settings.whole_graphs) && interlock_is_capturing(stream))
        graph_products_note_unseen();
}

HOT CUresult submit(struct hooked_call *call, const struct origin *origin,
                    const struct submitted *work)
{
    struct thread_state *thread = &this_thread;

    thread->has_origin = origin != NULL;
    if (origin && origin != &thread->origin)
        thread->origin = *origin;
    thread->function = work ? work->launch.handle : NULL;
    thread->correlation = 0;
    interlock_enter_submit();

    /* CUPTI may be given up at any moment, and only one of the two must record the work. */
    bool is_sampled = origin && !origin->is_hidden && light_is_on();

    thread->origin.is_hidden |= is_sampled;

    CUresult result = is_sampled ? sampled_work_submit(call, origin, work) : cache_forward(call);

    interlock_leave_submit();
    thread->has_origin = false;
    if (result != CUDA_SUCCESS)
        origins_settle(thread->correlation);
    else if (thread->function)
        atomic_fetch_add_explicit(&recorder_progress()->launches, 1, memory_order_relaxed);
    return result;
}
