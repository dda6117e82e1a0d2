/* An event is a place in the order of a stream's work, or of a whole context's. */
#include "tests/sim/cuda/driver.h"

struct CUevent_st {
    CUcontext context;
    CUstream stream;
    uint64_t serial;
};

CUresult cuEventCreate(CUevent *event, unsigned flags)
{
    CUcontext context;
    CUresult result = driver_enter_context(&context);

    (void)flags;
    if (!result) {
        *event = driver_new(sizeof **event);
        (*event)->context = context;
    }
    return driver_leave(result);
}

CUresult cuEventDestroy(CUevent event)
{
    free(event);
    return event ? CUDA_SUCCESS : CUDA_ERROR_INVALID_HANDLE;
}

CUresult cuEventRecord(CUevent event, CUstream stream)
{
    CUcontext context;
    CUresult result = driver_enter_context(&context);

    if (!result)
        result = streams_resolve(context, &stream);
    if (!result)
        *event = (struct CUevent_st){stream->owner, stream, engine_last_serial()};
    return driver_leave(result);
}

CUresult cuCtxRecordEvent(CUcontext context, CUevent event)
{
    CUresult result = driver_enter();

    if (!result)
        result = graphs_check_wait(context, NULL);
    if (!result)
        *event = (struct CUevent_st){context, NULL, engine_last_serial()};
    return driver_leave(result);
}

CUresult cuEventQuery(CUevent event)
{
    CUresult result = driver_enter();

    if (!result && !engine_is_done(event->context, event->stream, event->serial))
        result = CUDA_ERROR_NOT_READY;
    return driver_leave(result ? result : event->context->failure);
}

CUresult cuEventSynchronize(CUevent event)
{
    CUresult result = driver_enter();

    return driver_leave(result ? result
                               : engine_wait(event->context, event->stream, event->serial));
}
