/* Kernel and graph launches, and stream capture. */
#include "collector/cupti/origins.h"
#include "collector/cupti/subscriber.h"
#include "collector/recording/recorder.h"
#include "collector/stacks/stack.h"
#include "preload/deep/uses.h"
#include "preload/driver/gate.h"
#include "preload/hooks/hooks.h"
#include "preload/hooks/other_profiler.h"
#include "preload/hooks/submit.h"

static CUresult launch(struct hooked_call *call, void *handle, CUstream stream, bool is_kernel)
{
    if (!subscriber_is_tracing())
        return submit(call, NULL, NULL);

    struct origin origin = submit_origin(stream);

    /* A graph's copies are listed by line, so every launch of one needs its stack. */
    if (!origin.is_hidden && (!is_kernel || origins_wants_stack(handle)))
        origin.stack = stack_capture();

    CUresult result = submit(call, &origin, is_kernel ? handle : NULL);

    if (result == CUDA_SUCCESS && is_kernel && !origin.is_hidden)
        atomic_fetch_add_explicit(&recorder_progress()->launches, 1, memory_order_relaxed);
    return result;
}

static CUresult launch_kernel(struct hooked_call *call, void *function, CUstream stream)
{
    CUresult result = launch(call, function, stream, true);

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
    return submit(call, NULL, NULL);
}

CUresult hook_instantiate(struct hooked_call *call)
{
    other_profiler_note_graph();
    return submit(call, NULL, NULL);
}

CUresult hook_launch_graph(struct hooked_call *call)
{
    other_profiler_note_graph();
    if (process.settings.deep)
        deep_use_unknown();
    return launch(call, call_pointer(call, 1), call_stream(call), false);
}

CUresult hook_begin_capture(struct hooked_call *call)
{
    gate_capture_begins();

    CUresult result = call_forward(call);

    if (result != CUDA_SUCCESS)
        gate_capture_ended();
    return result;
}

/* A failed call may or may not have ended the capture, so the stream is asked. */
CUresult hook_end_capture(struct hooked_call *call)
{
    bool was_capturing = gate_is_capturing(call_stream(call));
    CUresult result = call_forward(call);

    if (was_capturing && !gate_is_capturing(call_stream(call)))
        gate_capture_ended();
    return result;
}

/* A capture into a graphics command list. The stream need not report that as a capture. */
CUresult hook_end_graphics_capture(struct hooked_call *call)
{
    CUresult result = call_forward(call);

    if (result == CUDA_SUCCESS)
        gate_capture_ended();
    return result;
}
