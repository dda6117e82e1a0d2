/* Contexts, and each thread's stack of them. */
#include "tests/sim/cuda/driver.h"

enum { MAX_CONTEXTS = 32, MAX_DEPTH = 16 };

/* The primary ones come first. Slots are reused, so an address does not identify a context. */
static struct CUctx_st contexts[MAX_CONTEXTS];
static _Thread_local CUcontext stack[MAX_DEPTH];
static _Thread_local size_t depth;

CUcontext contexts_current(void)
{
    return depth ? stack[depth - 1] : NULL;
}

void contexts_describe(CUcontext context, uint32_t *device, uint32_t *id)
{
    *device = (uint32_t)context->device;
    *id = context->id;
}

static void tell(CUcontext context, bool is_new)
{
    const struct observer *observer = simulated_driver.observer;

    pthread_mutex_unlock(&driver_lock);
    if (observer)
        observer->context_changed(context, is_new);
    pthread_mutex_lock(&driver_lock);
}

static void begin(CUcontext context, CUdevice device)
{
    static uint32_t last_id;

    *context =
        (struct CUctx_st){.id = ++last_id, .device = device, .references = context->references};
    context->legacy = streams_open(context, true);
    tell(context, true);
}

static void end(CUcontext context)
{
    if (!context->id)
        return;
    engine_wait(context, NULL, UINT64_MAX);
    tell(context, false);
    memory_end_context(context);
    limits_end_context(context);
    streams_end_context(context);
    context->id = 0;
}

static CUresult enter_device(CUdevice device)
{
    CUresult result = driver_enter();

    return result || (device >= 0 && device < driver_devices) ? result : CUDA_ERROR_INVALID_DEVICE;
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *context, CUdevice device)
{
    CUresult result = enter_device(device);

    if (result)
        return driver_leave(result);
    *context = &contexts[device];
    contexts[device].references++;
    if (!contexts[device].id)
        begin(*context, device);
    return driver_leave(result);
}

CUresult cuDevicePrimaryCtxRelease(CUdevice device)
{
    CUresult result = enter_device(device);

    if (!result && !contexts[device].references)
        result = CUDA_ERROR_INVALID_CONTEXT;
    if (!result && !--contexts[device].references)
        end(&contexts[device]);
    return driver_leave(result);
}

CUresult cuDevicePrimaryCtxReset(CUdevice device)
{
    CUresult result = enter_device(device);

    if (!result)
        end(&contexts[device]);
    return driver_leave(result);
}

CUresult cuDevicePrimaryCtxGetState(CUdevice device, unsigned *flags, int *active)
{
    CUresult result = enter_device(device);

    *flags = 0;
    *active = !result && contexts[device].id;
    return driver_leave(result);
}

CUresult cuCtxCreate_v4(CUcontext *context, CUctxCreateParams *parameters, unsigned flags,
                        CUdevice device)
{
    CUresult result = enter_device(device);
    size_t slot = MAX_DEVICES;

    (void)parameters;
    (void)flags;
    while (slot < MAX_CONTEXTS && contexts[slot].id)
        slot++;
    if (result || slot == MAX_CONTEXTS)
        return driver_leave(result ? result : CUDA_ERROR_OUT_OF_MEMORY);
    *context = &contexts[slot];
    contexts[slot].references = 1;
    begin(*context, device);
    return driver_leave(cuCtxPushCurrent(*context));
}

CUresult cuCtxDestroy(CUcontext context)
{
    CUresult result = driver_enter();

    if (result || !context || !context->id)
        return driver_leave(result ? result : CUDA_ERROR_INVALID_CONTEXT);
    end(context);
    depth -= contexts_current() == context;
    return driver_leave(result);
}

CUresult cuCtxAttach(CUcontext *context, unsigned flags)
{
    CUresult result = driver_enter_context(context);

    if (!result && !flags)
        (*context)->references++;
    return driver_leave(flags ? CUDA_ERROR_INVALID_VALUE : result);
}

CUresult cuCtxDetach(CUcontext context)
{
    CUresult result = driver_enter();

    if (result || !context || context != contexts_current())
        return driver_leave(result ? result : CUDA_ERROR_INVALID_CONTEXT);
    if (!--context->references) {
        end(context);
        depth--;
    }
    return driver_leave(result);
}

/* A green context is only a reference to the primary one, and has the same handle. */
CUresult cuGreenCtxCreate(CUgreenCtx *green, CUdevResourceDesc resources, CUdevice device,
                          unsigned flags)
{
    CUcontext primary = NULL;
    CUresult result = cuDevicePrimaryCtxRetain(&primary, device);

    (void)resources;
    (void)flags;
    *green = (CUgreenCtx)primary;
    return result;
}

CUresult cuCtxFromGreenCtx(CUcontext *context, CUgreenCtx green)
{
    *context = (CUcontext)green;
    return green ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuGreenCtxDestroy(CUgreenCtx green)
{
    return green ? cuDevicePrimaryCtxRelease(((CUcontext)green)->device)
                 : CUDA_ERROR_INVALID_CONTEXT;
}

CUresult cuCtxPushCurrent(CUcontext context)
{
    if (!context || depth == MAX_DEPTH)
        return CUDA_ERROR_INVALID_VALUE;
    stack[depth++] = context;
    return CUDA_SUCCESS;
}

CUresult cuCtxPopCurrent(CUcontext *context)
{
    if (!depth)
        return CUDA_ERROR_INVALID_CONTEXT;
    if (context)
        *context = contexts_current();
    depth--;
    return CUDA_SUCCESS;
}

CUresult cuCtxSetCurrent(CUcontext context)
{
    depth -= depth > 0;
    return context ? cuCtxPushCurrent(context) : CUDA_SUCCESS;
}

CUresult cuCtxGetCurrent(CUcontext *context)
{
    *context = contexts_current();
    return driver_leave(driver_enter());
}

CUresult cuCtxGetId(CUcontext context, unsigned long long *id)
{
    CUresult result = driver_enter();

    context = context ? context : contexts_current();
    if (result || !context)
        return driver_leave(result ? result : CUDA_ERROR_INVALID_CONTEXT);
    *id = context->id;
    return driver_leave(context->id ? CUDA_SUCCESS : CUDA_ERROR_CONTEXT_IS_DESTROYED);
}

CUresult cuCtxGetDevice(CUdevice *device)
{
    CUcontext context;
    CUresult result = driver_enter_context(&context);

    if (!result)
        *device = context->device;
    return driver_leave(result);
}

CUresult cuCtxSynchronize(void)
{
    CUcontext context;
    CUresult result = driver_enter_context(&context);

    if (!result)
        result = graphs_check_wait(context, NULL);
    return driver_leave(result ? result : engine_wait(context, NULL, engine_last_serial()));
}
