/* The rarer ways for a context to end. */
#define CUDA_ENABLE_DEPRECATED
#include "tests/e2e/programs/support.h"

#include <dlfcn.h>

/* Ends with one block idle in the pool and one still held. */
static void use_context(void)
{
    CUdeviceptr held;

    MUST(cuMemAlloc(&held, 2 * MIB));
    support_prime(MIB);
}

/* The driver may give the dead context's addresses to these blocks. */
static void use_primary_context(void)
{
    CUdeviceptr block;

    support_start();
    MUST(cuMemAlloc(&block, MIB));
    MUST(cuMemsetD32(block, 7, MIB / 4));
    printf("read %u\n", support_read(block));
    support_prime(2 * MIB);
    MUST(cuMemFree(block));
}

SCENARIO_BEFORE_CUDA(detach)
{
    CUcontext own, again;

    MUST(cuInit(0));
#if CUDA_VERSION >= 13000
    MUST(cuCtxCreate(&own, NULL, 0, 0));
#else
    MUST(cuCtxCreate_v4(&own, NULL, 0, 0));
#endif
    MUST(cuCtxAttach(&again, 0));
    use_context();
    MUST(cuCtxDetach(again));
    support_prime(MIB);
    MUST(cuCtxDetach(own));
    use_primary_context();
}

/* The green context's reference to the primary one is the last. */
SCENARIO_BEFORE_CUDA(green_context)
{
    CUdevResourceDesc description = NULL;
    CUgreenCtx green;
    CUcontext primary;

    MUST(cuInit(0));
    MUST(cuDevicePrimaryCtxRetain(&primary, 0));
    MUST(cuCtxSetCurrent(primary));
    use_context();

    /* The simulated driver has no resources to describe. */
    void *resource_of = dlsym(RTLD_DEFAULT, "cuDeviceGetDevResource");
    void *describe = dlsym(RTLD_DEFAULT, "cuDevResourceGenerateDesc");
    CUdevResource all = {0};

    if (resource_of && describe) {
        MUST((__extension__(__typeof__(cuDeviceGetDevResource) *)
                  resource_of)(0, &all, CU_DEV_RESOURCE_TYPE_SM));
        MUST((__extension__(__typeof__(cuDevResourceGenerateDesc) *) describe)(&description, &all,
                                                                               1));
    }
    MUST(cuGreenCtxCreate(&green, description, 0, CU_GREEN_CTX_DEFAULT_STREAM));
    MUST(cuDevicePrimaryCtxRelease(0));
    MUST(cuGreenCtxDestroy(green));
    use_primary_context();
}

/* Prints the errors of a wait for a kernel that faults, and of an allocation that would be a hit.
 */
SCENARIO(fatal_error)
{
    CUdeviceptr block;

    support_prime(MIB);
    support_launch(bump, 8, 4, 0, NULL);

    CUresult waited = cuCtxSynchronize();

    printf("%d %d\n", (int)waited, (int)cuMemAlloc(&block, MIB));
}
