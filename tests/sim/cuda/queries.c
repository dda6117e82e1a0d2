/* What a program can ask about a block, or attach to it. */
#include "tests/sim/cuda/driver.h"

#define PUT(type, what) memcpy(value, &(type){(type)(what)}, sizeof(type))

static CUresult enter(uint64_t address, uint64_t bytes, struct block **block)
{
    CUresult result = driver_enter();

    *block = memory_find(address);
    return result || memory_holds(*block, address, bytes) ? result : CUDA_ERROR_INVALID_VALUE;
}

static CUresult enter_kind(uint64_t address, uint64_t bytes, enum memory memory,
                           struct block **block)
{
    CUresult result = enter(address, bytes, block);

    return result || (*block)->memory == memory ? result : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuMemGetAddressRange(CUdeviceptr *start, size_t *bytes, CUdeviceptr address)
{
    struct block *block;

    if (enter(address, 1, &block))
        return driver_leave(CUDA_ERROR_NOT_FOUND);
    if (start)
        *start = block->address;
    if (bytes)
        *bytes = block->bytes;
    return driver_leave(CUDA_SUCCESS);
}

static CUresult answer(const struct block *block, uint64_t address, CUpointer_attribute attribute,
                       void *value)
{
    static const unsigned types[] = {
        [PINNED] = CU_MEMORYTYPE_HOST, [DEVICE] = CU_MEMORYTYPE_DEVICE, CU_MEMORYTYPE_DEVICE};

    switch (attribute) {
    case CU_POINTER_ATTRIBUTE_CONTEXT:
        PUT(uintptr_t, block->context);
        break;
    case CU_POINTER_ATTRIBUTE_MEMORY_TYPE:
        PUT(unsigned, types[block->memory]);
        break;
    case CU_POINTER_ATTRIBUTE_DEVICE_POINTER:
        PUT(uint64_t, block->id ? address : 0);
        break;
    case CU_POINTER_ATTRIBUTE_HOST_POINTER:
        PUT(uint64_t, block->memory == DEVICE ? 0 : address);
        break;
    case CU_POINTER_ATTRIBUTE_SYNC_MEMOPS:
        PUT(unsigned, block->syncs_memops);
        break;
    case CU_POINTER_ATTRIBUTE_BUFFER_ID:
        PUT(uint64_t, block->id);
        break;
    case CU_POINTER_ATTRIBUTE_IS_MANAGED:
        PUT(unsigned, block->memory == MANAGED);
        break;
    case CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL:
        PUT(int, block->device);
        break;
    case CU_POINTER_ATTRIBUTE_RANGE_START_ADDR:
        PUT(uint64_t, block->address);
        break;
    case CU_POINTER_ATTRIBUTE_RANGE_SIZE:
        PUT(uint64_t, block->bytes);
        break;
    default:
        return CUDA_ERROR_INVALID_VALUE;
    }
    return CUDA_SUCCESS;
}

CUresult cuPointerGetAttribute(void *value, CUpointer_attribute attribute, CUdeviceptr address)
{
    struct block *block;
    CUresult result = enter(address, 1, &block);

    return driver_leave(result ? result : answer(block, address, attribute, value));
}

/* Unlike the single form, this one succeeds for memory that the driver does not know. */
CUresult cuPointerGetAttributes(unsigned count, CUpointer_attribute *attributes, void **values,
                                CUdeviceptr address)
{
    static const struct block unknown = {.memory = PAGEABLE, .device = NOWHERE};
    CUresult result = driver_enter();
    const struct block *block = memory_find(address);

    for (unsigned i = 0; !result && i < count; i++)
        result = answer(block ? block : &unknown, address, attributes[i], values[i]);
    return driver_leave(result);
}

CUresult cuPointerSetAttribute(const void *value, CUpointer_attribute attribute,
                               CUdeviceptr address)
{
    struct block *block;
    CUresult result = enter(address, 1, &block);

    if (!result && attribute != CU_POINTER_ATTRIBUTE_SYNC_MEMOPS)
        result = CUDA_ERROR_INVALID_VALUE;
    if (!result)
        block->syncs_memops = *(const unsigned *)value;
    return driver_leave(result);
}

CUresult cuMemHostGetFlags(unsigned *flags, void *pointer)
{
    struct block *block;
    CUresult result = enter_kind((uintptr_t)pointer, 1, PINNED, &block);

    if (!result)
        *flags = block->flags | CU_MEMHOSTALLOC_DEVICEMAP;
    return driver_leave(result);
}

CUresult cuIpcGetMemHandle(CUipcMemHandle *handle, CUdeviceptr address)
{
    struct block *block;
    CUresult result = enter_kind(address, 1, DEVICE, &block);

    *handle = (CUipcMemHandle){0};
    if (!result)
        memcpy(handle->reserved, &block->id, sizeof block->id);
    return driver_leave(result);
}

/* Advice is remembered for the whole block, and does not change how it migrates. */
CUresult cuMemAdvise_v2(CUdeviceptr address, size_t bytes, CUmem_advise advice,
                        CUmemLocation location)
{
    struct block *block;
    CUresult result = enter_kind(address, bytes, MANAGED, &block);

    if (result)
        return driver_leave(result);
    if (advice == CU_MEM_ADVISE_SET_READ_MOSTLY)
        block->read_mostly = true;
    else if (advice == CU_MEM_ADVISE_SET_PREFERRED_LOCATION)
        block->preferred = location.type == CU_MEM_LOCATION_TYPE_DEVICE ? location.id : HOST;
    else
        result = CUDA_ERROR_INVALID_VALUE;
    return driver_leave(result);
}

CUresult cuMemRangeGetAttribute(void *value, size_t size, CUmem_range_attribute attribute,
                                CUdeviceptr address, size_t bytes)
{
    struct block *block;
    CUresult result = enter_kind(address, bytes, MANAGED, &block);

    if (result || size != sizeof(int))
        return driver_leave(result ? result : CUDA_ERROR_INVALID_VALUE);
    if (attribute == CU_MEM_RANGE_ATTRIBUTE_READ_MOSTLY)
        PUT(int, block->read_mostly);
    else if (attribute == CU_MEM_RANGE_ATTRIBUTE_PREFERRED_LOCATION)
        PUT(int, block->preferred);
    else
        result = CUDA_ERROR_INVALID_VALUE;
    return driver_leave(result);
}
