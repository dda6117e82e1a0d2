#include "preload/hooks/allocations.h"

#include "collector/annotations/ranges.h"
#include "collector/recording/recorder.h"
#include "collector/recording/thread.h"
#include "collector/recording/window.h"
#include "collector/stacks/stack.h"
#include "preload/deep/copies.h"
#include "preload/deep/uses.h"
#include "preload/driver/driver.h"
#include "preload/driver/interlock.h"
#include "preload/hooks/stack_limit.h"
#include "preload/pool/cache.h"

#define SAMPLE_PERIOD_NS (50 * NS_PER_MS)
#define ALWAYS_SAMPLED_BYTES (UINT64_C(1) << 20)

static atomic_bool uses_stream_pools, expects_growth;

struct record allocations_begin(enum api api, enum memory_kind memory, uint64_t bytes)
{
    return (struct record){RECORD_ALLOC, .alloc = {.bytes = bytes,
                                                   .stack = stack_capture(),
                                                   .thread = thread_id(),
                                                   .api = api,
                                                   .memory = memory,
                                                   .scope = ranges_current_scope()}};
}

CUresult allocations_forward(struct record *record, struct hooked_call *call)
{
    record->alloc.time = recorder_now();
    return cache_forward(call);
}

void allocations_note_stream_pool(void)
{
    if (!uses_stream_pools)
        uses_stream_pools = true;
}

void allocations_expect_growth(void)
{
    expects_growth = true;
}

static uint64_t stream_pool_bytes(CUdevice device)
{
    cuuint64_t reserved = 0, for_graphs = 0;
    CUmemoryPool pool;

    if (!uses_stream_pools)
        return 0;
    if (driver.device_pool(&pool, device) == CUDA_SUCCESS)
        driver.pool_attribute(pool, CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT, &reserved);
    if (driver.graph_memory)
        driver.graph_memory(device, CU_GRAPH_MEM_ATTR_RESERVED_MEM_CURRENT, &for_graphs);
    return reserved + for_graphs;
}

void allocations_sample_usage(void)
{
    size_t free, total;
    CUdevice device;

    if (interlock_capture_is_open() || driver.context_device(&device) != CUDA_SUCCESS ||
        driver.memory_info(&free, &total) != CUDA_SUCCESS)
        return;
    stack_limit_check();
    recorder_write(
        &(struct record){RECORD_MEMORY_INFO,
                         .memory_info = {.time = recorder_now(),
                                         .device = (uint64_t)device,
                                         .used = total - free,
                                         .total = total,
                                         .idle = cache_pool ? pool_idle_on(cache_pool, device) : 0,
                                         .stream_pools = stream_pool_bytes(device)}});
}

/* The driver is asked when the memory in use may have grown. */
static void sample_after(const struct record_alloc *alloc)
{
    static _Atomic uint64_t last_time;

    /* A stream-ordered allocation that returns at once took nothing new from the GPU. */
    bool is_large = alloc->bytes >= ALWAYS_SAMPLED_BYTES && alloc->duration > 10 * NS_PER_US;

    if (alloc->memory != MEMORY_DEVICE || interlock_capture_is_open() ||
        (!is_large && last_time && alloc->time < last_time + SAMPLE_PERIOD_NS))
        return;
    last_time = alloc->time;
    allocations_sample_usage();
}

static void record_failure(const struct record_alloc *alloc, CUresult result)
{
    size_t free = 0, total = 0;

    if (result == CUDA_ERROR_OUT_OF_MEMORY && !interlock_capture_is_open()) {
        allocations_sample_usage();
        driver.memory_info(&free, &total);
    }
    recorder_write(
        &(struct record){RECORD_ALLOC_FAILED, .alloc_failed = {.time = recorder_now(),
                                                               .duration = alloc->duration,
                                                               .bytes = alloc->bytes,
                                                               .stack = alloc->stack,
                                                               .thread = alloc->thread,
                                                               .api = alloc->api,
                                                               .memory = alloc->memory,
                                                               .error = result,
                                                               .free = free,
                                                               .total = total,
                                                               .device = alloc->device,
                                                               .flags = alloc->flags,
                                                               .scope = alloc->scope}});
}

void allocations_end(struct record *record, CUresult result)
{
    struct record_alloc *alloc = &record->alloc;
    bool has_called_driver = !(alloc->flags & (BLOCK_HIT | BLOCK_IN_GRAPH));
    uint64_t end = recorder_now(), start = alloc->time ? alloc->time : end;

    alloc->time = end;
    alloc->duration = end - start;
    alloc->flags |= window_is_open(start) ? 0 : BLOCK_OUTSIDE;
    if (result != CUDA_SUCCESS) {
        /* The runtime asks for zero bytes, is refused, and tells the program that all went well. */
        if (alloc->bytes)
            record_failure(alloc, result);
        return;
    }
    if (!alloc->address)
        return;
    recorder_write(record);
    if (process.settings.deep) {
        deep_track(alloc->address, alloc->bytes + alloc->padding);
        deep_forget_uploads(alloc->address, alloc->bytes + alloc->padding);
    }
    if (has_called_driver)
        sample_after(alloc);
}

/* Its period is its own, so that a first free after the kernels always takes a sample. */
__attribute__((noinline)) static void sample_after_free(uint64_t time)
{
    static _Atomic uint64_t last_time;

    if (last_time && time < last_time + SAMPLE_PERIOD_NS)
        return;
    last_time = time;
    allocations_sample_usage();
}

void allocations_freed(enum api api, uint64_t address, uint64_t flags, uint64_t start, uint64_t end)
{
    bool is_inside = window_is_open(start);
    bool has_waited = is_inside && end - start >= SHORTEST_WAIT_NS && process.settings.level >= 2;

    recorder_write(
        &(struct record){RECORD_FREE, .free = {.time = start,
                                               .duration = end - start,
                                               .address = address,
                                               .thread = thread_id(),
                                               .api = api,
                                               .flags = flags | (is_inside ? 0 : BLOCK_OUTSIDE),
                                               .stack = has_waited ? stack_capture() : 0,
                                               .scope = ranges_current_scope()}});
    if (atomic_load_explicit(&expects_growth, memory_order_relaxed))
        sample_after_free(end);
}
