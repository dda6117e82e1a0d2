/* Streams, and putting work on them. */
#include "tests/sim/cuda/driver.h"

#include <unistd.h>

enum { MAX_STREAMS = 256 };

static struct CUstream_st streams[MAX_STREAMS];

CUstream streams_open(CUcontext context, bool is_blocking)
{
    static uint32_t last_id;

    for (CUstream stream = streams; stream < streams + MAX_STREAMS; stream++) {
        if (!stream->context && !stream->pending) {
            *stream = (struct CUstream_st){
                .context = context, .owner = context, .id = ++last_id, .is_blocking = is_blocking};
            return stream;
        }
    }
    return NULL;
}

CUresult streams_resolve(CUcontext context, CUstream *stream)
{
    if (!*stream || *stream == CU_STREAM_LEGACY || *stream == CU_STREAM_PER_THREAD)
        *stream = context->legacy;
    return (uintptr_t)*stream - (uintptr_t)streams < sizeof streams && (*stream)->context
               ? CUDA_SUCCESS
               : CUDA_ERROR_INVALID_HANDLE;
}

void streams_end_context(CUcontext context)
{
    for (CUstream stream = streams; stream < streams + MAX_STREAMS; stream++)
        if (stream->context == context)
            stream->context = NULL;
}

static CUresult enter(CUstream *stream)
{
    CUcontext context;
    CUresult result = driver_enter_context(&context);

    return result ? result : streams_resolve(context, stream);
}

CUresult streams_submit(CUstream stream, struct work *work, CUresult (*check)(struct work *),
                        bool waits)
{
    CUresult result = enter(&stream);

    if (!result && check)
        result = check(work);
    if (result)
        return driver_leave(result);
    if (stream->capture)
        return driver_leave(graphs_capture(stream->capture, work));
    /* On a channel that it shared with that event, it would never start. */
    if (work->kind == WORK_KERNEL && strstr(work->name, "release") && events_hold_channel(stream))
        return driver_leave(CUDA_ERROR_LAUNCH_TIMEOUT);
    limits_before_work(stream->owner, work);
    engine_queue(stream, work);

    /* The program may reuse pageable memory as soon as the call returns. */
    if (waits || (work->kind == WORK_COPY &&
                  (work->source.memory == PAGEABLE || work->target.memory == PAGEABLE)))
        result = engine_wait(stream->owner, stream, engine_last_serial());
    return driver_leave(result);
}

CUresult cuStreamCreate(CUstream *stream, unsigned flags)
{
    CUcontext context;
    CUresult result = driver_enter_context(&context);

    if (result)
        return driver_leave(result);
    *stream = streams_open(context, !(flags & CU_STREAM_NON_BLOCKING));
    return driver_leave(*stream ? CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY);
}

CUresult cuStreamDestroy(CUstream stream)
{
    CUresult result = enter(&stream);

    if (!result && stream == stream->owner->legacy)
        result = CUDA_ERROR_INVALID_HANDLE;
    if (!result)
        stream->context = NULL;
    return driver_leave(result);
}

CUresult cuStreamSynchronize(CUstream stream)
{
    CUresult result = enter(&stream);

    if (!result)
        result = graphs_check_wait(stream->owner, stream);
    return driver_leave(result ? result : engine_wait(stream->owner, stream, engine_last_serial()));
}

CUresult cuStreamGetCtx(CUstream stream, CUcontext *context)
{
    CUresult result = enter(&stream);

    if (!result)
        *context = stream->owner;
    return driver_leave(result);
}

CUresult cuStreamQuery(CUstream stream)
{
    if (switch_number("SIM_QUERY_US", 0))
        usleep((useconds_t)switch_number("SIM_QUERY_US", 0));

    CUresult result = enter(&stream);

    if (!result)
        result = graphs_check_wait(stream->owner, stream);
    if (!result && !engine_is_done(stream->owner, stream, UINT64_MAX))
        result = CUDA_ERROR_NOT_READY;
    return driver_leave(result);
}

CUresult cuLaunchHostFunc(CUstream stream, CUhostFn function, void *argument)
{
    struct work work = {.kind = WORK_HOST, .function = function, .argument = argument};

    return function ? streams_submit(stream, &work, NULL, false) : CUDA_ERROR_INVALID_VALUE;
}
