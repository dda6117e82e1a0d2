/* Finds the driver at run time, as the CUDA runtime does, by the route that the argument names. */
#include <cuda.h>
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CALL(name, symbol, ...)                                                                    \
    must((__extension__(__typeof__(symbol) *) find(name, #symbol))(__VA_ARGS__), name)

typedef CUresult (*old_lookup)(const char *name, void **function, int version, cuuint64_t flags);

static const char *route;
static void *driver;

static void must(CUresult result, const char *name)
{
    if (result != CUDA_SUCCESS) {
        fprintf(stderr, "%s failed with %d\n", name, (int)result);
        exit(1);
    }
}

static void *find(const char *name, const char *symbol)
{
    __typeof__(cuGetProcAddress_v2) *lookup;
    old_lookup old;
    void *function = NULL;

    if (strcmp(route, "dlsym") == 0)
        return dlsym(driver, symbol);
    if (strcmp(route, "default") == 0)
        return dlsym(RTLD_DEFAULT, symbol);

    /* The runtime uses the first lookup function only to find the next. */
    *(void **)&lookup = dlsym(driver, "cuGetProcAddress_v2");
    must(lookup("cuGetProcAddress", (void **)&old, 11030, 0, NULL), name);
    must(lookup("cuGetProcAddress", (void **)&lookup, 12000, 0, NULL), name);
    if (strcmp(route, "old-lookup") == 0)
        must(old(name, &function, 11030, 0), name);
    else
        must(lookup(name, &function, 12000, strcmp(route, "per-thread") == 0 ? 2 : 0, NULL), name);
    return function;
}

int main(int argc, char **argv)
{
    CUcontext context;
    CUdeviceptr block;

    route = argc > 1 ? argv[1] : "";
    driver = dlopen("libcuda.so.1", RTLD_NOW | (strcmp(route, "default") == 0 ? RTLD_GLOBAL : 0));
    if (!driver)
        return 1;
    CALL("cuInit", cuInit, 0);
    CALL("cuDevicePrimaryCtxRetain", cuDevicePrimaryCtxRetain, &context, 0);
    CALL("cuCtxSetCurrent", cuCtxSetCurrent, context);
    for (int round = 0; round < 3; round++) {
        CALL("cuMemAlloc", cuMemAlloc_v2, &block, 1000);
        CALL("cuMemFree", cuMemFree_v2, block);
    }
    CALL("cuMemAllocAsync", cuMemAllocAsync, &block, 50, NULL);
    CALL("cuMemFreeAsync", cuMemFreeAsync, block, NULL);
    CALL("cuStreamSynchronize", cuStreamSynchronize, NULL);
    return 0;
}
