// A program that calls the driver directly, as one linked with -lcuda does.
#include <cuda.h>

#include <cstdio>

int main()
{
    CUmemAllocationProp properties = {};
    CUmemGenericAllocationHandle handle;
    CUcontext context;
    CUdeviceptr block, mapped;
    const size_t size = 2 << 20;
    unsigned value = 0;

    properties.type = CU_MEM_ALLOCATION_TYPE_PINNED;
    properties.location.type = CU_MEM_LOCATION_TYPE_DEVICE;

    bool failed =
        cuInit(0) || cuDevicePrimaryCtxRetain(&context, 0) || cuCtxSetCurrent(context) ||
        cuMemCreate(&handle, size, &properties, 0) || cuMemAddressReserve(&mapped, size, 0, 0, 0) ||
        cuMemMap(mapped, size, 0, handle, 0) || cuMemRelease(handle) || cuMemAlloc(&block, 4096) ||
        cuMemsetD32(block, 42, 1024) || cuMemcpyDtoH(&value, block, sizeof value) ||
        cuMemFree(block) || cuMemUnmap(mapped, size);

    printf("%u\n", value);
    return failed;
}
