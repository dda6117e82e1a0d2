/* Another tool's preloaded library, which counts the allocations that reach it. */
#include <cuda.h>
#include <dlfcn.h>
#include <stdio.h>

static int calls;

CUresult cuMemAlloc(CUdeviceptr *address, size_t bytes)
{
    __typeof__(cuMemAlloc) *next;

    *(void **)&next = dlsym(RTLD_NEXT, "cuMemAlloc_v2");
    calls++;
    return next ? next(address, bytes) : CUDA_ERROR_NOT_FOUND;
}

__attribute__((destructor)) static void report(void)
{
    if (calls)
        printf("interposer saw %d\n", calls);
}
