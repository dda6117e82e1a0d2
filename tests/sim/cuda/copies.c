/* Copies, memsets and prefetches. Each is refused if it runs past the size that was asked for. */
#include "tests/sim/cuda/driver.h"

#include <sys/mman.h>
#include <unistd.h>

enum { PAGEABLE_BYTES_PER_NS = 4 };

static bool describe(struct side *side, uint64_t bytes)
{
    const struct block *block = memory_find(side->address);

    if (!block)
        return side->address && side->memory == PAGEABLE;
    side->memory = block->memory;
    side->device = block->device;
    return memory_holds(block, side->address, bytes);
}

static CUresult check_copy(struct work *work)
{
    if (!describe(&work->target, work->bytes) || !describe(&work->source, work->bytes))
        return CUDA_ERROR_INVALID_VALUE;
    if (work->target.memory == PAGEABLE || work->source.memory == PAGEABLE)
        work->ns = work->bytes / PAGEABLE_BYTES_PER_NS;
    return CUDA_SUCCESS;
}

static CUresult check_target(struct work *work)
{
    return describe(&work->target, work->bytes) &&
                   (work->kind != WORK_PREFETCH || work->target.memory == MANAGED)
               ? CUDA_SUCCESS
               : CUDA_ERROR_INVALID_VALUE;
}

static struct side on_host(const void *address)
{
    return (struct side){(uintptr_t)address, PAGEABLE};
}

static struct side on_device(CUdeviceptr address)
{
    return (struct side){address, DEVICE};
}

static CUresult copy(const char *api, struct side target, struct side source, size_t bytes,
                     CUstream stream)
{
    struct work work = {.kind = WORK_COPY,
                        .correlation = driver_announce(api, NULL),
                        .target = target,
                        .source = source,
                        .bytes = bytes};

    return bytes ? streams_submit(stream, &work, check_copy, !strstr(api, "Async")) : CUDA_SUCCESS;
}

CUresult cuMemcpy(CUdeviceptr target, CUdeviceptr source, size_t bytes)
{
    return copy(__func__, on_host((void *)target), on_host((void *)source), bytes, NULL);
}

CUresult cuMemcpyHtoD(CUdeviceptr target, const void *source, size_t bytes)
{
    return copy(__func__, on_device(target), on_host(source), bytes, NULL);
}

CUresult cuMemcpyDtoH(void *target, CUdeviceptr source, size_t bytes)
{
    return copy(__func__, on_host(target), on_device(source), bytes, NULL);
}

CUresult cuMemcpyDtoD(CUdeviceptr target, CUdeviceptr source, size_t bytes)
{
    return copy(__func__, on_device(target), on_device(source), bytes, NULL);
}

CUresult cuMemcpyHtoDAsync(CUdeviceptr target, const void *source, size_t bytes, CUstream stream)
{
    return copy(__func__, on_device(target), on_host(source), bytes, stream);
}

CUresult cuMemcpyDtoHAsync(void *target, CUdeviceptr source, size_t bytes, CUstream stream)
{
    return copy(__func__, on_host(target), on_device(source), bytes, stream);
}

static CUresult fill(const char *api, CUdeviceptr target, uint32_t value, uint32_t element,
                     size_t count, CUstream stream)
{
    struct work work = {.kind = WORK_FILL,
                        .correlation = driver_announce(api, NULL),
                        .target = on_device(target),
                        .bytes = count * element,
                        .ns = switch_number("SIM_FILL_US", 0) * US,
                        .value = value,
                        .element = element};

    return count ? streams_submit(stream, &work, check_target, false) : CUDA_SUCCESS;
}

CUresult cuMemsetD8(CUdeviceptr target, unsigned char value, size_t count)
{
    return fill(__func__, target, value, 1, count, NULL);
}

CUresult cuMemsetD32(CUdeviceptr target, unsigned value, size_t count)
{
    return fill(__func__, target, value, 4, count, NULL);
}

CUresult cuMemsetD8Async(CUdeviceptr target, unsigned char value, size_t count, CUstream stream)
{
    return fill(__func__, target, value, 1, count, stream);
}

CUresult cuMemsetD32Async(CUdeviceptr target, unsigned value, size_t count, CUstream stream)
{
    return fill(__func__, target, value, 4, count, stream);
}

CUresult cuMemPrefetchAsync_v2(CUdeviceptr address, size_t bytes, CUmemLocation location,
                               unsigned flags, CUstream stream)
{
    struct work work = {.kind = WORK_PREFETCH, .target = on_device(address), .bytes = bytes};

    work.source.device = location.type == CU_MEM_LOCATION_TYPE_DEVICE ? location.id : HOST;
    return flags ? CUDA_ERROR_INVALID_VALUE : streams_submit(stream, &work, check_target, false);
}

/* Whole pages are given back instead, so that clearing a large block takes no real memory. */
static void set_bytes(const struct work *work)
{
    uint64_t page = (uint64_t)sysconf(_SC_PAGESIZE), address = work->target.address;
    uint64_t whole = work->bytes - work->bytes % page;

    if (work->value || work->target.memory != DEVICE || address % page ||
        madvise((void *)address, whole, MADV_DONTNEED) != 0)
        whole = 0;
    memset((char *)address + whole, (int)work->value, work->bytes - whole);
}

void copies_run(const struct work *work)
{
    char *target = (char *)work->target.address;
    bool is_prefetch = work->kind == WORK_PREFETCH;

    paging_begin(work->target.address, work->bytes,
                 is_prefetch ? work->source.device : (int)work->device, is_prefetch);
    paging_begin(work->source.address, work->bytes, (int)work->device, false);
    if (work->kind == WORK_COPY)
        memmove(target, (const void *)work->source.address, work->bytes);
    else if (work->element == 1 ||
             (work->element && work->value == (work->value & 0xff) * 0x01010101))
        set_bytes(work);
    else
        for (uint64_t at = 0; work->element && at < work->bytes; at += work->element)
            memcpy(target + at, &work->value, sizeof work->value);
    paging_end(work->source.address, work->bytes);
    paging_end(work->target.address, work->bytes);
}
