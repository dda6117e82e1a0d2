#include "preload/hooks/conditional_nodes.h"

#include "collector/cupti/graph_launches.h"
#include "collector/recording/recorder.h"
#include "preload/driver/driver.h"
#include "preload/driver/interlock.h"
#include "preload/hooks/hooks.h"

static atomic_bool has_conditions, has_host_functions;

/* A conditional node cannot be made without its handle. */
CUresult hook_create_condition(struct hooked_call *call)
{
    has_conditions = true;
    return hook_timed(call);
}

void conditional_nodes_note_host_function(void)
{
    if (!has_host_functions)
        has_host_functions = true;
}

CUresult hook_host_function(struct hooked_call *call)
{
    conditional_nodes_note_host_function();
    return call_forward(call);
}

/* During a capture, the query could ruin it and the host function could become a node. */
static bool is_idle(void *stream)
{
    return !interlock_capture_is_open() && driver.stream_query(stream) == CUDA_SUCCESS;
}

static void CUDA_CB store_time(void *time)
{
    *(_Atomic uint64_t *)time = recorder_now();
}

/* The driver runs host functions in turn, so behind the program's, ours could hold the GPU up. */
static bool note_arrival(void *stream, _Atomic uint64_t *time)
{
    if (has_host_functions || interlock_capture_is_open())
        return false;
    interlock_enter_submit();

    CUresult result = driver.launch_host(stream, store_time, (void *)time);

    interlock_leave_submit();
    return result == CUDA_SUCCESS;
}

void conditional_nodes_before_launch(CUgraphExec executable, CUstream stream,
                                     const struct origin *origin)
{
    if (has_conditions)
        graph_launches_add(executable, stream, origin,
                           &(struct stream_probe){is_idle, note_arrival});
}
