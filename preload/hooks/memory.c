/* cudaMalloc, cudaFree and their managed, pinned, pitched and stream-ordered kin. */
#include "collector/collector.h"
#include "collector/recording/recorder.h"
#include "preload/deep/copies.h"
#include "preload/deep/uses.h"
#include "preload/driver/contexts.h"
#include "preload/driver/driver.h"
#include "preload/driver/interlock.h"
#include "preload/hooks/allocations.h"
#include "preload/hooks/graph_memory.h"
#include "preload/hooks/hooks.h"
#include "preload/pool/cache.h"

static enum memory_kind memory_of(enum api api)
{
    if (api == API_MALLOC_MANAGED)
        return MEMORY_MANAGED;
    return api == API_MALLOC_HOST ? MEMORY_PINNED : MEMORY_DEVICE;
}

CUresult hook_alloc(struct hooked_call *call)
{
    const struct entry_point *entry = call->entry;
    struct pool_block block = {
        .key = {.memory = memory_of(entry->api),
                .flags = (unsigned)call_word(call, entry->options)},
        .bytes = call_word(call, entry->bytes),
    };

    if (entry->api == API_MALLOC_MANAGED)
        collector_expect_managed(interlock_capture_is_open());
    if (entry->api == API_MALLOC_PITCH &&
        __builtin_mul_overflow(block.bytes, call_word(call, 4), &block.bytes))
        block.bytes = UINT64_MAX;

    struct record record = allocations_begin(entry->api, block.key.memory, block.bytes);
    struct record_alloc *alloc = &record.alloc;
    CUresult result = CUDA_SUCCESS;

    if (cache_take(call, &block, (uint32_t)alloc->stack, &alloc->time)) {
        alloc->flags = BLOCK_POOLED | BLOCK_HIT;
    } else {
        alloc->time = recorder_now();
        result = cache_allocate(call, &block, &alloc->flags);
    }
    alloc->address = block.address;
    alloc->context = block.key.context;
    alloc->padding = since(alloc->bytes, block.extent);
    alloc->device = (uint64_t)block.device;
    allocations_end(&record, result);
    return result;
}

static bool has_one_device(void)
{
    static atomic_int count;
    int asked = 0;

    if (!count && driver.device_count(&asked) == CUDA_SUCCESS)
        count = asked;
    return count == 1;
}

/* The stream or the pool decides where the block is, and a pool may be the host's. */
static void locate(struct record_alloc *alloc)
{
    CUpointer_attribute asked[] = {CU_POINTER_ATTRIBUTE_MEMORY_TYPE,
                                   CU_POINTER_ATTRIBUTE_IS_MANAGED,
                                   CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL};
    unsigned type = 0, is_managed = 0;
    int device = -1;

    if (driver.pointer_attributes(sizeof asked / sizeof *asked, asked,
                                  (void *[]){&type, &is_managed, &device},
                                  alloc->address) != CUDA_SUCCESS)
        return;
    if (is_managed || type == CU_MEMORYTYPE_HOST)
        alloc->memory = is_managed ? MEMORY_MANAGED : MEMORY_PINNED;
    if (type && (unsigned)device < TRACE_MAX_DEVICES)
        alloc->device = (unsigned)device;
}

static CUresult capture_alloc(struct hooked_call *call)
{
    const CUdeviceptr *address = call_pointer(call, 1);
    CUresult result = cache_forward(call);

    if (result == CUDA_SUCCESS && address && *address)
        graph_memory_captured_alloc(call_stream(call), *address, call_word(call, 2));
    return result;
}

CUresult hook_alloc_async(struct hooked_call *call)
{
    if (interlock_is_capturing(call_stream(call)))
        return capture_alloc(call);

    struct record record = allocations_begin(API_MALLOC_ASYNC, MEMORY_DEVICE, call_word(call, 2));
    CUresult result = allocations_forward(&record, call);

    /* No context is noted: stream-ordered memory outlives a reset. */
    if (result == CUDA_SUCCESS && call_pointer(call, 1))
        record.alloc.address = *(const CUdeviceptr *)call_pointer(call, 1);
    record.alloc.device = (uint64_t)contexts_current().device;
    if (record.alloc.address && (call->entry->source || !has_one_device()))
        locate(&record.alloc);
    allocations_note_stream_pool();
    allocations_end(&record, result);
    return result;
}

CUresult hook_free(struct hooked_call *call)
{
    uint64_t address = call_word(call, 1), flags = 0, start = recorder_now(), end = start;
    uint64_t checking =
        process.settings.deep && call->entry->api == API_FREE ? deep_before_free(address) : 0;

    if (process.settings.deep)
        deep_untrack(address);

    CUresult result = cache_free(call, &flags, &end);

    if (result == CUDA_SUCCESS && address)
        allocations_freed(call->entry->api, address, flags, start,
                          start + since(start + checking, end));
    return result;
}

CUresult hook_free_async(struct hooked_call *call)
{
    if (!interlock_is_capturing(call_stream(call)))
        return hook_free(call);

    CUresult result = call_forward(call);

    if (result == CUDA_SUCCESS && call_word(call, 1))
        graph_memory_captured_free(call_stream(call), call_word(call, 1));
    return result;
}
