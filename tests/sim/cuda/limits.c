/* A context's limits. A larger stack takes memory at once, and the heap when a kernel needs it. */
#include "tests/sim/cuda/driver.h"

enum { RESIDENT_THREADS = 132 * 2048, DEEP_STACK = 16384 };

static const uint64_t defaults[] = {[CU_LIMIT_STACK_SIZE] = 1024,
                                    [CU_LIMIT_PRINTF_FIFO_SIZE] = 1 << 20,
                                    [CU_LIMIT_MALLOC_HEAP_SIZE] = 8 << 20};

static uint64_t limit_of(CUcontext context, CUlimit limit)
{
    return context->limits[limit] ? context->limits[limit] : defaults[limit];
}

static uint64_t stack_bytes(uint64_t each)
{
    uint64_t given = defaults[CU_LIMIT_STACK_SIZE];

    return each > given ? (each - given) * RESIDENT_THREADS : 0;
}

static CUresult enter(CUcontext *context, CUlimit limit)
{
    CUresult result = driver_enter_context(context);

    return result || limit <= CU_LIMIT_MALLOC_HEAP_SIZE ? result : CUDA_ERROR_UNSUPPORTED_LIMIT;
}

CUresult cuCtxGetLimit(size_t *value, CUlimit limit)
{
    CUcontext context;
    CUresult result = enter(&context, limit);

    if (!result)
        *value = limit_of(context, limit);
    return driver_leave(result);
}

CUresult cuCtxSetLimit(CUlimit limit, size_t value)
{
    CUcontext context;
    CUresult result = enter(&context, limit);

    if (result)
        return driver_leave(result);
    if (limit == CU_LIMIT_MALLOC_HEAP_SIZE && context->heap_bytes)
        return driver_leave(CUDA_ERROR_INVALID_VALUE);
    if (limit == CU_LIMIT_STACK_SIZE) {
        if (!memory_reserve(context->device, stack_bytes(value)))
            return driver_leave(CUDA_ERROR_OUT_OF_MEMORY);
        memory_unreserve(context->device, stack_bytes(context->limits[limit]));
    }
    context->limits[limit] = value;
    return driver_leave(result);
}

void limits_before_work(CUcontext context, const struct work *work)
{
    uint64_t bytes = limit_of(context, CU_LIMIT_MALLOC_HEAP_SIZE);
    uint64_t stack = limit_of(context, CU_LIMIT_STACK_SIZE);

    if (work->kind == WORK_KERNEL && stack < DEEP_STACK && strstr(work->name, "deep_stack") &&
        memory_reserve(context->device, stack_bytes(DEEP_STACK))) {
        memory_unreserve(context->device, stack_bytes(stack));
        context->limits[CU_LIMIT_STACK_SIZE] = DEEP_STACK;
    }
    if (work->kind == WORK_KERNEL && !context->heap_bytes && strstr(work->name, "malloc") &&
        memory_reserve(context->device, bytes))
        context->heap_bytes = bytes;
}

void limits_end_context(CUcontext context)
{
    memory_unreserve(context->device, context->heap_bytes);
    memory_unreserve(context->device, stack_bytes(context->limits[CU_LIMIT_STACK_SIZE]));
}
