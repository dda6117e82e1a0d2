/* A small CUDA program with three common faults, for cuprof to find. It needs only the driver. */
#include "kernels.h"

#include <cuda.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#define CHECK(call) check(call, #call)

enum { MIB = 1 << 20, BLOCKS = 1056, THREADS = 256 };

static CUfunction bump, inspect;

static void check(CUresult result, const char *call)
{
    const char *name = NULL;

    if (result == CUDA_SUCCESS)
        return;
    cuGetErrorName(result, &name);
    fprintf(stderr, "%s failed with %s\n", call, name ? name : "an unknown error");
    exit(1);
}

static void launch(CUfunction kernel, CUdeviceptr data, uint64_t bytes, uint64_t ns)
{
    void *arguments[] = {&data, &bytes, &ns};

    CHECK(cuLaunchKernel(kernel, BLOCKS, 1, 1, THREADS, 1, 1, 0, NULL, arguments, NULL));
}

static void start_cuda(void)
{
    CUcontext context;
    CUmodule module;

    CHECK(cuInit(0));
    CHECK(cuDevicePrimaryCtxRetain(&context, 0));
    CHECK(cuCtxSetCurrent(context));
    CHECK(cuModuleLoadData(&module, KERNELS_PTX));
    CHECK(cuModuleGetFunction(&bump, module, "bump"));
    CHECK(cuModuleGetFunction(&inspect, module, "inspect"));
}

/* The first fault: every step allocates the same scratch space anew. */
static void solve(int steps)
{
    for (int step = 0; step < steps; step++) {
        CUdeviceptr scratch;

        CHECK(cuMemAlloc(&scratch, MIB));
        launch(inspect, scratch, MIB, 50000);
        CHECK(cuMemFree(scratch));
    }
}

/* The second: the host reads the whole field after every kernel, so it moves there and back. */
static uint64_t relax(int steps)
{
    const size_t bytes = 8 * MIB;
    CUdeviceptr field;
    uint64_t sum = 0;

    CHECK(cuMemAllocManaged(&field, bytes, CU_MEM_ATTACH_GLOBAL));

    uint32_t *cells = (uint32_t *)field;

    for (size_t i = 0; i < bytes / sizeof *cells; i++)
        cells[i] = 0;
    for (int step = 0; step < steps; step++) {
        launch(bump, field, bytes, 1000000);
        CHECK(cuCtxSynchronize());
        for (size_t i = 0; i < bytes / sizeof *cells; i++)
            sum += cells[i];
    }
    CHECK(cuMemFree(field));
    return sum;
}

/* The third: nothing ever frees this table. */
static void build_table(void)
{
    CUdeviceptr table;

    CHECK(cuMemAlloc(&table, 4 * MIB));
    CHECK(cuMemsetD8(table, 0, 4 * MIB));
}

int main(void)
{
    start_cuda();
    build_table();
    solve(1000);
    printf("checksum %llu\n", (unsigned long long)relax(20));
    return 0;
}
