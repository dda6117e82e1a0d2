#include "preload/hooks/submit.h"

#include "collector/annotations/ranges.h"
#include "collector/cupti/origins.h"
#include "collector/cupti/subscriber.h"
#include "collector/host/sampler.h"
#include "collector/recording/recorder.h"
#include "collector/recording/window.h"
#include "preload/driver/gate.h"
#include "preload/hooks/hooks.h"
#include "preload/hooks/sampled_work.h"
#include "preload/light/light.h"

enum { WATCH_PERIOD = 64 };

bool submit_is_recorded(void)
{
    return subscriber_is_tracing() || light_is_on();
}

struct origin submit_origin(CUstream stream)
{
    uint64_t now = recorder_now();

    /* A thread that calls CUDA from Python may get a new interpreter state at any time. */
    if (now - this_thread.last_submit_ns > NS_PER_MS || thread_sample(WATCH_PERIOD))
        sampler_watch();
    this_thread.last_submit_ns = now;
    return (struct origin){.time = now,
                           .thread = thread_id(),
                           .label = this_thread.label,
                           .is_on_legacy_stream = !stream || stream == CU_STREAM_LEGACY,
                           .scope = ranges_current_scope(),
                           .is_hidden = !window_is_open(now) || gate_is_capturing(stream)};
}

CUresult submit(struct hooked_call *call, const struct origin *origin, struct kernel_launch *kernel)
{
    struct thread_state *thread = &this_thread;

    thread->has_origin = origin != NULL;
    if (origin && origin != &thread->origin)

        thread->origin = *origin;
    thread->function = kernel ? kernel->launch.handle : NULL;
    thread->correlation = 0;
    gate_enter_submit();

    /* Decided inside the gate, where CUPTI is given up, and so that only one of the two records. */
    bool is_sampled = origin && !origin->is_hidden && light_is_on();

    thread->origin.is_hidden |= is_sampled;

    CUresult result = is_sampled ? sampled_work_submit(call, origin, kernel) : hook_retry(call);

    gate_leave_submit();
    thread->has_origin = false;
    if (result != CUDA_SUCCESS)
        origins_settle(thread->correlation);
    return result;
}
