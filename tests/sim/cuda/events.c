/* An event is a place in the order of a stream's work, or of a whole context's. */
#include "tests/sim/cuda/driver.h"

#include <utlist.h>

struct CUevent_st {
    CUcontext context;
    CUstream stream;
    uint64_t serial;
    uint64_t time;  /* 0 until it has happened */
    uint32_t maker; /* its context's id, since it ends with that context */
    bool takes_stamp;
    CUevent prev, next;
};

static CUevent pending;

static void withdraw(CUevent event)
{
    if (event->prev)
        DL_DELETE(pending, event);
    event->prev = NULL;
}

void events_stamp(uint64_t time)
{
    CUevent event, next;

    DL_FOREACH_SAFE(pending, event, next) {
        if (engine_is_done(event->context, event->stream, event->serial)) {
            event->time = time;
            withdraw(event);
        }
    }
}

bool events_hold_channel(CUstream stream)
{
    CUevent event;

    DL_FOREACH(pending, event)
        if (event->takes_stamp && event->stream != stream)
            return true;
    return false;
}

/* The real driver would read freed memory. */
static void check_alive(CUevent event)
{
    if (event->maker != event->context->id)
        abort();
}

static void place(CUevent event, CUcontext context, CUstream stream)
{
    check_alive(event);
    withdraw(event);
    *event = (struct CUevent_st){context, stream, engine_last_serial(), .maker = context->id,
                                 .takes_stamp = event->takes_stamp};
    if (engine_is_done(context, stream, event->serial))
        event->time = simulated_now();
    else
        DL_APPEND(pending, event);
}

CUresult cuEventCreate(CUevent *event, unsigned flags)
{
    CUcontext context;
    CUresult result = driver_enter_context(&context);

    if (!result) {
        *event = driver_new(sizeof **event);
        (*event)->context = context;
        (*event)->maker = context->id;
        (*event)->takes_stamp = !(flags & CU_EVENT_DISABLE_TIMING);
    }
    return driver_leave(result);
}

CUresult cuEventDestroy(CUevent event)
{
    driver_enter();
    if (event)
        withdraw(event);
    free(event);
    return driver_leave(event ? CUDA_SUCCESS : CUDA_ERROR_INVALID_HANDLE);
}

CUresult cuEventRecord(CUevent event, CUstream stream)
{
    CUcontext context;
    CUresult result = driver_enter_context(&context);

    if (!result)
        result = streams_resolve(context, &stream);
    if (!result && event->context != stream->owner)
        result = CUDA_ERROR_INVALID_HANDLE;
    if (!result)
        place(event, stream->owner, stream);
    return driver_leave(result);
}

CUresult cuCtxRecordEvent(CUcontext context, CUevent event)
{
    CUresult result = driver_enter();

    if (!result)
        result = graphs_check_wait(context, NULL);
    if (!result)
        place(event, context, NULL);
    return driver_leave(result);
}

CUresult cuEventQuery(CUevent event)
{
    CUresult result = driver_enter();

    check_alive(event);
    if (!result)
        result = graphs_check_unsafe_call();
    if (!result && !engine_is_done(event->context, event->stream, event->serial))
        result = CUDA_ERROR_NOT_READY;
    return driver_leave(result ? result : event->context->failure);
}

#undef cuEventElapsedTime
CUresult cuEventElapsedTime(float *ms, CUevent start, CUevent end);

CUresult cuEventElapsedTime(float *ms, CUevent start, CUevent end)
{
    CUresult result = driver_enter();

    check_alive(start);
    check_alive(end);
    if (!result && start->context != end->context)
        result = CUDA_ERROR_INVALID_HANDLE;
    if (!result && !(start->time && end->time))
        result = start->prev || end->prev ? CUDA_ERROR_NOT_READY : CUDA_ERROR_INVALID_HANDLE;
    if (!result)
        *ms = (float)((double)(int64_t)(end->time - start->time) / 1e6);
    return driver_leave(result);
}

CUresult cuStreamGetId(CUstream stream, unsigned long long *id)
{
    CUcontext context;
    CUresult result = driver_enter_context(&context);

    if (!result)
        result = streams_resolve(context, &stream);
    if (!result)
        *id = stream->id;
    return driver_leave(result);
}

CUresult cuEventSynchronize(CUevent event)
{
    CUresult result = driver_enter();

    return driver_leave(result ? result
                               : engine_wait(event->context, event->stream, event->serial));
}
