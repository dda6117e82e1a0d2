/* Arrays. They take four bytes of a GPU's memory for each channel, and hold nothing. */
#include "tests/sim/cuda/driver.h"

static CUresult create(void *handle, const CUDA_ARRAY3D_DESCRIPTOR *shape)
{
    if (!handle || !shape)
        return CUDA_ERROR_INVALID_VALUE;

    bool is_empty = shape->Flags & (CUDA_ARRAY3D_SPARSE | CUDA_ARRAY3D_DEFERRED_MAPPING);
    CUdeviceptr address = 0;
    CUresult result =
        cuMemAlloc(&address, is_empty ? 1
                                      : shape->Width * (shape->Height ? shape->Height : 1) *
                                            (shape->Depth ? shape->Depth : 1) * shape->NumChannels *
                                            sizeof(float));

    memcpy(handle, &address, sizeof address);
    return result;
}

CUresult cuArrayCreate(CUarray *array, const CUDA_ARRAY_DESCRIPTOR *shape)
{
    return shape ? create(array, &(CUDA_ARRAY3D_DESCRIPTOR){shape->Width, shape->Height, 0,
                                                            shape->Format, shape->NumChannels})
                 : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuArray3DCreate(CUarray *array, const CUDA_ARRAY3D_DESCRIPTOR *shape)
{
    return create(array, shape);
}

CUresult cuMipmappedArrayCreate(CUmipmappedArray *array, const CUDA_ARRAY3D_DESCRIPTOR *shape,
                                unsigned levels)
{
    (void)levels;
    return create(array, shape);
}

CUresult cuArrayDestroy(CUarray array)
{
    return cuMemFree((uintptr_t)array);
}

CUresult cuMipmappedArrayDestroy(CUmipmappedArray array)
{
    return cuMemFree((uintptr_t)array);
}
