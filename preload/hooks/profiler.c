/* cudaProfilerStart and cudaProfilerStop, which open and close the recording window. */
#include "collector/recording/window.h"
#include "preload/hooks/hooks.h"

CUresult hook_profiler_start(struct hooked_call *call)
{
    window_set_started(true);
    return call_forward(call);
}

CUresult hook_profiler_stop(struct hooked_call *call)
{
    window_set_started(false);
    return call_forward(call);
}
