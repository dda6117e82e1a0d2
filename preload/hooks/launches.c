/* Kernel launches. */
#include "collector/cupti/origins.h"
#include "collector/recording/recorder.h"
#include "collector/recording/window.h"
#include "collector/stacks/likely.h"
#include "collector/stacks/stack.h"
#include "preload/deep/uses.h"
#include "preload/hooks/hooks.h"
#include "preload/hooks/submit.h"
#include "preload/light/light.h"

/* Also times the call, which tells the report what tracing costs. */
__attribute__((noinline)) static CUresult
submit_with_stack(struct hooked_call *call, struct origin *origin, void *function, uint64_t key)
{
    uint64_t entered = origin->time;

    origin->stack = stack_capture();
    likely_note(key, origin->stack);

    uint64_t start = recorder_now();
    CUresult result = submit(call, origin, function);

    recorder_write(
        &(struct record){RECORD_LAUNCH_COST, .launch_cost = {.time = entered,
                                                             .duration = recorder_now() - start,
                                                             .own = start - entered,
                                                             .thread = origin->thread}});
    return result;
}

/* A stack costs several times as much as a timing, so --light takes fewer. */
static bool wants_stack(const void *function)
{
    enum { LIGHT_DIVISOR = 4 };

    return origins_wants_stack(function) &&
           (!process.settings.light || process.settings.deep || thread_sample(LIGHT_DIVISOR));
}

static CUresult launch(struct hooked_call *call, void *function, CUstream stream)
{
    if (!submit_is_recorded())
        return submit(call, NULL, NULL);

    struct origin origin = submit_origin(stream);

    if (origin.is_hidden)
        return submit(call, &origin, function);

    uint64_t key = likely_key(this_thread.hook_frame, (uintptr_t)function);

    origin.stack = wants_stack(function) ? 0 : likely_find(key);
    origin.is_stack_likely = origin.stack;

    CUresult result = origin.stack ? submit(call, &origin, function)
                                   : submit_with_stack(call, &origin, function, key);

    if (result == CUDA_SUCCESS)
        atomic_fetch_add_explicit(&recorder_progress()->launches, 1, memory_order_relaxed);
    return result;
}

static CUresult launch_kernel(struct hooked_call *call, void *function, CUstream stream)
{
    CUresult result = launch(call, function, stream);

    if (result == CUDA_SUCCESS && process.settings.deep)
        deep_use_arguments(function, call_pointer(call, call->entry->source),
                           call_pointer(call, call->entry->options));
    return result;
}

/* One frame, since each return after the driver's call is slow. Cold callees are noinline. */
__attribute__((flatten)) CUresult hook_launch(struct hooked_call *call)
{
    return launch_kernel(call, call_pointer(call, 1), call_stream(call));
}

__attribute__((flatten)) CUresult hook_launch_extended(struct hooked_call *call)
{
    const CUlaunchConfig *config = call_pointer(call, 1);

    if (!config)
        return call_forward(call);
    return launch_kernel(call, call_pointer(call, 2), call_resolve_stream(call, config->hStream));
}

/* Work whose kernel and arguments cannot be read from the call. It must still pass the gate. */
CUresult hook_other_work(struct hooked_call *call)
{
    if (process.settings.deep)
        deep_use_unknown();

    CUresult result = submit(call, NULL, NULL);

    if (result == CUDA_SUCCESS && light_is_on() && window_is_open(recorder_now()))
        recorder_progress()->lost[LOSS_GPU]++;
    return result;
}
