/* Graphs: their capture, instantiation and launch. */
#include "collector/cupti/subscriber.h"
#include "collector/recording/recorder.h"
#include "collector/stacks/stack.h"
#include "preload/deep/uses.h"
#include "preload/driver/interlock.h"
#include "preload/hooks/calls.h"
#include "preload/hooks/conditional_nodes.h"
#include "preload/hooks/graph_memory.h"
#include "preload/hooks/hooks.h"
#include "preload/hooks/submit.h"

CUresult hook_instantiate(struct hooked_call *call)
{
    uint64_t start = recorder_now();
    CUresult result = submit(call, NULL, NULL);

    calls_record(call, API_GRAPH_BUILD, start);
    if (result == CUDA_SUCCESS) {
        const CUDA_GRAPH_INSTANTIATE_PARAMS *parameters = call_pointer(call, call->entry->source);

        graph_memory_instantiated(*(CUgraphExec *)call_pointer(call, 1), call_pointer(call, 2),
                                  parameters ? parameters->flags
                                             : call_word(call, call->entry->options));
    }
    return result;
}

static CUresult launch(struct hooked_call *call)
{
    if (!submit_is_recorded())
        return submit(call, NULL, NULL);

    struct origin origin;

    submit_origin(&origin, call_stream(call));

    /* A graph's copies are listed by line, so every launch of one needs its stack. */
    origin.stack = origin.is_hidden ? 0 : stack_capture();
    if (subscriber_is_tracing())
        conditional_nodes_before_launch(call_pointer(call, 1), call_stream(call), &origin);

    uint64_t start = recorder_now();
    CUresult result = submit(call, &origin, NULL);

    if (!origin.is_hidden)
        calls_write(call, API_GRAPH_LAUNCH, start, recorder_now(), origin.stack);
    return result;
}

CUresult hook_launch_graph(struct hooked_call *call)
{
    if (process.settings.deep)
        deep_use_unknown();

    CUresult result = launch(call);

    if (result == CUDA_SUCCESS)
        graph_memory_launched(call_pointer(call, 1));
    return result;
}

CUresult hook_begin_capture(struct hooked_call *call)
{
    this_thread.capture_start_ns = recorder_now();
    interlock_capture_begins();

    CUresult result = call_forward(call);

    if (result != CUDA_SUCCESS)
        interlock_capture_ended();
    return result;
}

/* A failed call may or may not have ended the capture, so the stream is asked. */
CUresult hook_end_capture(struct hooked_call *call)
{
    bool was_capturing = interlock_is_capturing(call_stream(call));
    struct ending_capture capture = graph_memory_capture_of(call_stream(call));
    CUresult result = call_forward(call);

    if (was_capturing && !interlock_is_capturing(call_stream(call))) {
        interlock_capture_ended();
        graph_memory_capture_ended(capture, result == CUDA_SUCCESS);
        if (this_thread.capture_start_ns)
            calls_record(call, API_CAPTURE, this_thread.capture_start_ns);
        this_thread.capture_start_ns = 0;
    }
    return result;
}

/* A capture into a graphics command list. The stream need not report that as a capture. */
CUresult hook_end_graphics_capture(struct hooked_call *call)
{
    CUresult result = call_forward(call);

    if (result == CUDA_SUCCESS)
        interlock_capture_ended();
    return result;
}
