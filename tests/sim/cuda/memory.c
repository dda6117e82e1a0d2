/* Allocating and freeing. Every block is a mapping of its own, so freed addresses come back. */
#include "tests/sim/cuda/driver.h"

#include <search.h>
#include <sys/mman.h>
#include <utlist.h>

enum { ALIGNMENT = 512, ALLOCATE_NS = 60 * US, FREE_NS = 20 * US };

#define LARGEST (UINT64_C(1) << 40)

static struct block *blocks;
static void *by_address;
static uint64_t used[MAX_DEVICES];
static struct CUmemPoolHandle_st {
    uint64_t reserved;
    CUmemLocation location; /* of one that the program has made */
} stream_pools[MAX_DEVICES];
static uint64_t for_graphs[MAX_DEVICES];

static uint64_t round_up(uint64_t bytes, uint64_t unit)
{
    return (bytes + unit - 1) / unit * unit;
}

static uint64_t capacity(void)
{
    return switch_number("SIM_MEMORY_MIB", 8192) << 20;
}

static int compare(const void *left, const void *right)
{
    const struct block *a = left, *b = right;

    return a->address + a->bytes <= b->address ? -1 : b->address + b->bytes <= a->address;
}

struct block *memory_find(uint64_t address)
{
    struct block **found =
        tfind(&(struct block){.address = address, .bytes = 1}, &by_address, compare);

    return found ? *found : NULL;
}

bool memory_holds(const struct block *block, uint64_t address, uint64_t bytes)
{
    return block && bytes <= block->address + block->bytes - address;
}

struct block *memory_add(struct block block)
{
    static uint64_t last_id;
    struct block *added = driver_new(sizeof *added);

    *added = block;
    added->id = ++last_id;
    added->preferred = NOWHERE;
    if (!tsearch(added, &by_address, compare))
        abort();
    DL_APPEND(blocks, added);
    return added;
}

void memory_remove(struct block *block)
{
    tdelete(block, &by_address, compare);
    DL_DELETE(blocks, block);
    free(block->places);
    free(block);
}

static uint64_t footprint(uint64_t bytes)
{
    return round_up(bytes, bytes > GRANULE / 2 ? GRANULE : ALIGNMENT);
}

bool memory_reserve(int device, uint64_t bytes)
{
    if (bytes > LARGEST || used[device] + footprint(bytes) > capacity())
        return false;
    used[device] += footprint(bytes);
    return true;
}

void memory_unreserve(int device, uint64_t bytes)
{
    used[device] -= footprint(bytes);
}

/* Under SIM_PACKED, small device blocks share this granule, which is cleared when all are free. */
static char *granule;

static bool is_in_granule(uint64_t address)
{
    return granule && address - (uintptr_t)granule < GRANULE;
}

static bool is_vacant(uint64_t address, uint64_t bytes)
{
    return !tfind(&(struct block){.address = address, .bytes = bytes}, &by_address, compare);
}

static void *pack(const struct block *block)
{
    if (!switch_number("SIM_PACKED", 0) || block->memory != DEVICE || block->is_async)
        return NULL;
    if (!granule && !(granule = aligned_alloc(GRANULE, GRANULE)))
        abort();
    if (is_vacant((uintptr_t)granule, GRANULE))
        memset(granule, 0, GRANULE);
    for (size_t at = 0; block->bytes < GRANULE - at; at += ALIGNMENT)
        if (is_vacant((uintptr_t)granule + at, block->bytes))
            return granule + at;
    return NULL;
}

static void release(struct block *block)
{
    if (block->is_of_graph)
        return;
    if (block->memory == DEVICE)
        memory_unreserve(block->device, block->bytes);
    if (block->is_async && block->memory == DEVICE)
        stream_pools[block->device].reserved -= block->bytes;
    if (!is_in_granule(block->address))
        munmap((void *)block->address, block->bytes);
    memory_remove(block);
}

void memory_end_context(CUcontext context)
{
    for (struct block *block = blocks, *next; block; block = next) {
        next = block->next;
        if (block->context == context)
            release(block);
    }
}

static void *map_pages(uint64_t bytes)
{
    return mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE,
                -1, 0);
}

CUdeviceptr memory_for_graph(int device, uint64_t bytes)
{
    void *pages = memory_reserve(device, bytes) ? map_pages(bytes) : MAP_FAILED;

    if (pages == MAP_FAILED)
        return 0;
    for_graphs[device] += footprint(bytes);
    return memory_add((struct block){(uintptr_t)pages, bytes, .memory = DEVICE, .device = device,
                                     .is_of_graph = true})
        ->address;
}

CUresult cuDeviceGetGraphMemAttribute(CUdevice device, CUgraphMem_attribute attribute, void *value)
{
    CUresult result = driver_enter();

    if (attribute != CU_GRAPH_MEM_ATTR_RESERVED_MEM_CURRENT || (unsigned)device >= MAX_DEVICES)
        return driver_leave(CUDA_ERROR_INVALID_VALUE);
    memcpy(value, &for_graphs[device], sizeof *for_graphs);
    return driver_leave(result);
}

static CUresult allocate(CUdeviceptr *address, struct block block)
{
    CUcontext context;
    CUresult result = driver_enter_context(&context);

    if (!result && (!address || !block.bytes))
        result = CUDA_ERROR_INVALID_VALUE;
    if (!result && !block.is_async)
        result = graphs_check_unsafe_call();
    if (result)
        return driver_leave(result);
    block.device = block.is_async ? block.device : context->device;
    block.context = block.is_async ? NULL : context;
    if (block.memory == DEVICE && !memory_reserve(block.device, block.bytes))
        return driver_leave(CUDA_ERROR_OUT_OF_MEMORY);

    void *packed = pack(&block), *pages = packed ? packed : map_pages(block.bytes);

    if (pages == MAP_FAILED) {
        memory_unreserve(block.device, block.memory == DEVICE ? block.bytes : 0);
        return driver_leave(CUDA_ERROR_OUT_OF_MEMORY);
    }
    *address = block.address = (uintptr_t)pages;

    struct block *added = memory_add(block);

    if (block.memory == MANAGED)
        paging_watch(added);
    if (block.is_async)
        stream_pools[block.device].reserved += block.memory == DEVICE ? block.bytes : 0;
    else
        driver_spend(ALLOCATE_NS);
    return driver_leave(result);
}

CUresult cuMemAlloc(CUdeviceptr *address, size_t bytes)
{
    return allocate(address, (struct block){.bytes = bytes, .memory = DEVICE});
}

CUresult cuMemAllocPitch(CUdeviceptr *address, size_t *pitch, size_t width, size_t height,
                         unsigned element)
{
    size_t bytes;

    if (!pitch || (element != 4 && element != 8 && element != 16))
        return CUDA_ERROR_INVALID_VALUE;
    *pitch = round_up(width, ALIGNMENT);
    if (__builtin_mul_overflow(*pitch, height, &bytes))
        return CUDA_ERROR_OUT_OF_MEMORY;
    return cuMemAlloc(address, bytes);
}

CUresult cuMemAllocManaged(CUdeviceptr *address, size_t bytes, unsigned flags)
{
    if (flags != CU_MEM_ATTACH_GLOBAL && flags != CU_MEM_ATTACH_HOST)
        return CUDA_ERROR_INVALID_VALUE;
    return allocate(address, (struct block){.bytes = bytes, .memory = MANAGED, .flags = flags});
}

CUresult cuMemHostAlloc(void **pointer, size_t bytes, unsigned flags)
{
    const unsigned known =
        CU_MEMHOSTALLOC_PORTABLE | CU_MEMHOSTALLOC_DEVICEMAP | CU_MEMHOSTALLOC_WRITECOMBINED;
    CUdeviceptr address = 0;

    if (!pointer || (flags & ~known))
        return CUDA_ERROR_INVALID_VALUE;

    CUresult result =
        allocate(&address, (struct block){.bytes = bytes, .memory = PINNED, .flags = flags});

    *pointer = (void *)address;
    return result;
}

CUresult cuMemAllocHost(void **pointer, size_t bytes)
{
    return cuMemHostAlloc(pointer, bytes, 0);
}

/* With no pool, the block is on the stream's GPU. */
static CUresult allocate_in_stream(CUdeviceptr *address, size_t bytes, CUmemoryPool pool,
                                   CUstream stream)
{
    struct block block = {.bytes = bytes, .memory = DEVICE, .is_async = true};
    CUcontext context;
    CUresult result = driver_enter_context(&context);

    result = result ? result : streams_resolve(context, &stream);
    if (result)
        return driver_leave(result);
    if (!pool)
        block.device = stream->owner->device;
    else if (pool->location.type == CU_MEM_LOCATION_TYPE_DEVICE)
        block.device = pool->location.id;
    else if (pool->location.type)
        block.memory = PINNED;
    else
        block.device = (int)(pool - stream_pools);
    if (stream->capture)
        return driver_leave(graphs_capture_alloc(stream->capture, address, bytes, block.device));
    driver_leave(result);
    return allocate(address, block);
}

CUresult cuMemAllocAsync(CUdeviceptr *address, size_t bytes, CUstream stream)
{
    return allocate_in_stream(address, bytes, NULL, stream);
}

CUresult cuMemAllocFromPoolAsync(CUdeviceptr *address, size_t bytes, CUmemoryPool pool,
                                 CUstream stream)
{
    return pool ? allocate_in_stream(address, bytes, pool, stream) : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuMemPoolCreate(CUmemoryPool *pool, const CUmemPoolProps *properties)
{
    *pool = driver_new(sizeof **pool);
    (*pool)->location = properties->location;
    return CUDA_SUCCESS;
}

static struct block *find_start(uint64_t address, bool is_pinned)
{
    struct block *block = memory_find(address);

    return block && block->address == address && !block->physical &&
                   (block->memory == PINNED && !block->is_async) == is_pinned
               ? block
               : NULL;
}

/* A free needs no current context, and waits for all the work of the block's own. */
static CUresult free_block(uint64_t address, bool is_pinned)
{
    CUresult result = driver_enter();
    struct block *block = find_start(address, is_pinned);

    if (result || !address)
        return driver_leave(result);
    if (!block)
        return driver_leave(CUDA_ERROR_INVALID_VALUE);

    CUcontext context = block->context ? block->context : contexts_current();

    result = graphs_check_unsafe_call();
    if (!result && context)
        result = engine_wait(context, NULL, engine_last_serial());
    /* The wait let other threads in. */
    block = find_start(address, is_pinned);
    if (result || !block)
        return driver_leave(result ? result : CUDA_ERROR_INVALID_VALUE);
    release(block);
    driver_spend(FREE_NS);
    return driver_leave(result);
}

CUresult cuMemFree(CUdeviceptr address)
{
    return free_block(address, false);
}

CUresult cuMemFreeHost(void *pointer)
{
    return free_block((uintptr_t)pointer, true);
}

static void free_in_stream(void *pointer)
{
    pthread_mutex_lock(&driver_lock);

    struct block *block = find_start((uintptr_t)pointer, false);

    if (block)
        release(block);
    pthread_mutex_unlock(&driver_lock);
}

CUresult cuMemFreeAsync(CUdeviceptr address, CUstream stream)
{
    CUresult result = driver_enter();

    if (!result && address && !find_start(address, false))
        result = CUDA_ERROR_INVALID_VALUE;
    return driver_leave(result) ? result
                                : cuLaunchHostFunc(stream, free_in_stream, (void *)address);
}

CUresult cuDeviceTotalMem(size_t *bytes, CUdevice device)
{
    *bytes = capacity();
    return cuDeviceGet(&device, device);
}

CUresult cuMemGetInfo(size_t *available, size_t *total)
{
    CUcontext context;
    CUresult result = driver_enter_context(&context);

    if (!result && available)
        *available = capacity() - used[context->device];
    if (!result && total)
        *total = capacity();
    return driver_leave(result);
}

CUresult cuDeviceGetMemPool(CUmemoryPool *pool, CUdevice device)
{
    CUresult result = cuDeviceGet(&device, device);

    if (!result)
        *pool = &stream_pools[device];
    return result;
}

CUresult cuMemPoolGetAttribute(CUmemoryPool pool, CUmemPool_attribute attribute, void *value)
{
    CUresult result = driver_enter();

    if (attribute != CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT)
        return driver_leave(CUDA_ERROR_INVALID_VALUE);
    memcpy(value, &pool->reserved, sizeof pool->reserved);
    return driver_leave(result);
}
