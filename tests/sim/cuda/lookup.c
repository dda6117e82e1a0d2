/* cuGetProcAddress, and the entry points that cuda.h does not declare under their own names. */
#include "tests/sim/cuda/driver.h"

#include <dlfcn.h>
#include <stdio.h>

#undef cuGetProcAddress
CUresult cuGetProcAddress(const char *name, void **function, int version, cuuint64_t flags);
CUresult cuMemAllocAsync_ptsz(CUdeviceptr *address, size_t bytes, CUstream stream);
CUresult cuMemFreeAsync_ptsz(CUdeviceptr address, CUstream stream);
CUresult cuStreamSynchronize_ptsz(CUstream stream);
CUresult cuProfilerStart(void);
CUresult cuProfilerStop(void);

static void *find(const char *name, const char *version, const char *variant)
{
    void *self = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);
    char symbol[128];

    snprintf(symbol, sizeof symbol, "%s%s%s", name, version, variant);
    return self ? dlsym(self, symbol) : NULL;
}

CUresult cuGetProcAddress_v2(const char *name, void **function, int version, cuuint64_t flags,
                             CUdriverProcAddressQueryResult *status)
{
    int second_since = strcmp(name, "cuGetProcAddress") == 0 ? 12000 : 3020;
    const char *variant = flags & CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM ? "_ptsz" : "";

    *function = version >= second_since ? find(name, "_v2", "") : NULL;
    if (!*function)
        *function = find(name, "", variant);
    if (!*function)
        *function = find(name, "", "");
    dlerror();
    if (status)
        *status = *function ? CU_GET_PROC_ADDRESS_SUCCESS : CU_GET_PROC_ADDRESS_SYMBOL_NOT_FOUND;
    return CUDA_SUCCESS;
}

CUresult cuGetProcAddress(const char *name, void **function, int version, cuuint64_t flags)
{
    cuGetProcAddress_v2(name, function, version, flags, NULL);
    return *function ? CUDA_SUCCESS : CUDA_ERROR_NOT_FOUND;
}

CUresult cuMemAllocAsync_ptsz(CUdeviceptr *address, size_t bytes, CUstream stream)
{
    return cuMemAllocAsync(address, bytes, stream ? stream : CU_STREAM_PER_THREAD);
}

CUresult cuMemFreeAsync_ptsz(CUdeviceptr address, CUstream stream)
{
    return cuMemFreeAsync(address, stream ? stream : CU_STREAM_PER_THREAD);
}

CUresult cuStreamSynchronize_ptsz(CUstream stream)
{
    return cuStreamSynchronize(stream ? stream : CU_STREAM_PER_THREAD);
}

/* With no profiler of NVIDIA's attached, these only need a context. */
CUresult cuProfilerStart(void)
{
    CUcontext context;

    return driver_leave(driver_enter_context(&context));
}

CUresult cuProfilerStop(void)
{
    return cuProfilerStart();
}
