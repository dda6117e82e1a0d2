/* cuMemCreate and its kin. Memory lasts until its handle and its last mapping are both gone. */
#include "tests/sim/cuda/driver.h"

#include <sys/mman.h>

struct physical {
    uint64_t bytes;
    int device, references;
};

static void drop(struct physical *physical)
{
    if (--physical->references)
        return;
    memory_unreserve(physical->device, physical->bytes);
    free(physical);
}

CUresult cuMemGetAllocationGranularity(size_t *granularity, const CUmemAllocationProp *properties,
                                       CUmemAllocationGranularity_flags option)
{
    (void)option;
    *granularity = GRANULE;
    return properties ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuMemAddressReserve(CUdeviceptr *address, size_t bytes, size_t alignment, CUdeviceptr hint,
                             unsigned long long flags)
{
    if (flags || alignment || bytes % GRANULE)
        return CUDA_ERROR_INVALID_VALUE;

    void *pages =
        mmap((void *)hint, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

    *address = (uintptr_t)pages;
    return pages == MAP_FAILED ? CUDA_ERROR_OUT_OF_MEMORY : CUDA_SUCCESS;
}

CUresult cuMemAddressFree(CUdeviceptr address, size_t bytes)
{
    return munmap((void *)address, bytes) == 0 ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuMemCreate(CUmemGenericAllocationHandle *handle, size_t bytes,
                     const CUmemAllocationProp *properties, unsigned long long flags)
{
    CUresult result = driver_enter();
    int device = properties ? properties->location.id : NOWHERE;

    if (!result && (flags || !bytes || bytes % GRANULE || device < 0 || device >= driver_devices))
        result = CUDA_ERROR_INVALID_VALUE;
    if (result || !memory_reserve(device, bytes))
        return driver_leave(result ? result : CUDA_ERROR_OUT_OF_MEMORY);

    struct physical *physical = driver_new(sizeof *physical);

    *physical = (struct physical){bytes, device, 1};
    *handle = (uintptr_t)physical;
    return driver_leave(result);
}

CUresult cuMemRelease(CUmemGenericAllocationHandle handle)
{
    CUresult result = driver_enter();

    if (!result)
        drop((struct physical *)handle);
    return driver_leave(result);
}

CUresult cuMemMap(CUdeviceptr address, size_t bytes, size_t offset,
                  CUmemGenericAllocationHandle handle, unsigned long long flags)
{
    struct physical *physical = (struct physical *)handle;
    CUresult result = driver_enter();

    if (result || offset || flags || bytes != physical->bytes || memory_find(address))
        return driver_leave(result ? result : CUDA_ERROR_INVALID_VALUE);
    physical->references++;
    memory_add((struct block){address, bytes, .memory = DEVICE, .device = physical->device,
                              .physical = physical});
    return driver_leave(result);
}

CUresult cuMemSetAccess(CUdeviceptr address, size_t bytes, const CUmemAccessDesc *access,
                        size_t count)
{
    return access && count && mprotect((void *)address, bytes, PROT_READ | PROT_WRITE) == 0
               ? CUDA_SUCCESS
               : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuMemUnmap(CUdeviceptr address, size_t bytes)
{
    CUresult result = driver_enter();

    for (uint64_t end = address + bytes; !result && address < end;) {
        struct block *block = memory_find(address);

        if (!block || !block->physical || block->address != address)
            return driver_leave(CUDA_ERROR_INVALID_VALUE);
        mprotect((void *)address, block->bytes, PROT_NONE);
        address += block->bytes;
        drop(block->physical);
        memory_remove(block);
    }
    return driver_leave(result);
}
