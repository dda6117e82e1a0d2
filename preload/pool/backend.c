#include "preload/pool/backend.h"

#include "collector/recording/recorder.h"
#include "preload/driver/call.h"
#include "preload/driver/driver.h"
#include "preload/pool/fill.h"
#include "preload/pool/managed_policy.h"

_Static_assert((int)POOL_NO_MEMORY == (int)CUDA_ERROR_OUT_OF_MEMORY, "the backend passes it on");

void backend_record(enum pool_event event, const struct pool_block *block, uint64_t duration,
                    uint64_t cold_duration)
{
    recorder_write(&(struct record){RECORD_POOL, .pool = {.time = recorder_now(),
                                                          .event = event,
                                                          .memory = block->key.memory,
                                                          .bytes = block->extent,
                                                          .duration = duration,
                                                          .cold_duration = cold_duration,
                                                          .device = (uint64_t)block->device}});
}

/* A pitched request goes to the driver as it is, since only the driver knows the pitch. */
static CUresult forward_sized(struct hooked_call *call, struct pool_block *block)
{
    struct hooked_call sized = *call;
    bool is_pitched = call->entry->api == API_MALLOC_PITCH;

    if (!is_pitched)
        call_set(&sized, call->entry->bytes, block->extent);

    CUresult result = call_forward(&sized);

    if (result != CUDA_SUCCESS)
        return result;
    block->address = *(const CUdeviceptr *)call_pointer(call, 1);
    if (is_pitched) {
        block->pitch = *(const size_t *)call_pointer(call, 2);
        block->extent = block->bytes = block->pitch * call_word(call, 4);
    }
    return result;
}

int backend_allocate(struct pool_block *block, void *call)
{
    CUdeviceptr device = 0;
    void *host = NULL;
    CUresult result;

    if (call) {
        result = forward_sized(call, block);
        if (result == CUDA_SUCCESS)
            managed_allocated(block);
        return (int)result;
    }
    if (block->key.memory == MEMORY_PINNED)
        result = driver.alloc_host(&host, block->extent, block->key.flags);
    else
        result = driver.alloc(&device, block->extent);
    block->address = host ? (uintptr_t)host : device;
    return (int)result;
}

void backend_release(const struct pool_block *block, enum pool_event why)
{
    /* In relaxed mode, a free is allowed beside a capture and does it no harm. */
    CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_RELAXED;

    if (why != POOL_DROPPED) {
        driver.exchange_capture_mode(&mode);
        if (why != POOL_RENEWED)
            fill_departing(block);
        if (block->key.memory == MEMORY_PINNED)
            driver.free_host((void *)block->address);
        else
            driver.free(block->address);
        driver.exchange_capture_mode(&mode);
    }
    managed_released(block);
    if (why != POOL_RENEWED)
        backend_record(why, block, 0, 0);
}

void backend_retrying(const struct pool_block *block)
{
    backend_record(POOL_RETRIED, block, 0, 0);
}
