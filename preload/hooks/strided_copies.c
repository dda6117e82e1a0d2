/* 2D and 3D copies and memsets, which must fail past a block's requested size as they do natively.
 */
#include "preload/hooks/hooks.h"
#include "preload/pool/cache.h"

/* One end of a copy. */
struct copy_side {
    CUmemorytype type;
    const void *host;
    CUdeviceptr device;
    size_t x, y, z, pitch, rows_per_slice;
};

static bool is_valid(struct copy_side side, size_t width, size_t height, size_t depth)
{
    uint64_t base = side.type == CU_MEMORYTYPE_HOST ? (uintptr_t)side.host : side.device;
    uint64_t slice = side.pitch * side.rows_per_slice;

    if (side.type == CU_MEMORYTYPE_ARRAY || !width || !height || !depth)
        return true;
    return cache_range_is_valid(base + side.z * slice + side.y * side.pitch + side.x,
                                (depth - 1) * slice + (height - 1) * side.pitch + width);
}

#define SIDE(copy, end, z, rows)                                                                   \
    ((struct copy_side){(copy)->end##MemoryType, (copy)->end##Host, (copy)->end##Device,           \
                        (copy)->end##XInBytes, (copy)->end##Y, z, (copy)->end##Pitch, rows})

CUresult hook_copy_2d(struct hooked_call *call)
{
    const CUDA_MEMCPY2D *copy = call_pointer(call, 1);

    if (copy && !(is_valid(SIDE(copy, src, 0, 0), copy->WidthInBytes, copy->Height, 1) &&
                  is_valid(SIDE(copy, dst, 0, 0), copy->WidthInBytes, copy->Height, 1)))
        return CUDA_ERROR_INVALID_VALUE;
    return hook_copy(call);
}

CUresult hook_copy_3d(struct hooked_call *call)
{
    const CUDA_MEMCPY3D *copy = call_pointer(call, 1);

    if (copy && !(is_valid(SIDE(copy, src, copy->srcZ, copy->srcHeight), copy->WidthInBytes,
                           copy->Height, copy->Depth) &&
                  is_valid(SIDE(copy, dst, copy->dstZ, copy->dstHeight), copy->WidthInBytes,
                           copy->Height, copy->Depth)))
        return CUDA_ERROR_INVALID_VALUE;
    return hook_copy(call);
}

CUresult hook_memset_2d(struct hooked_call *call)
{
    struct copy_side target = {CU_MEMORYTYPE_DEVICE, .device = call_word(call, 1),
                               .pitch = call_word(call, 2)};

    if (!is_valid(target, call_word(call, 4) * call->entry->element, call_word(call, 5), 1))
        return CUDA_ERROR_INVALID_VALUE;
    return hook_copy(call);
}
