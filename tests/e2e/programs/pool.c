/* Programs that show what the pool keeps and what it gives back. */
#include "tests/e2e/programs/support.h"

SCENARIO(reuse)
{
    for (size_t round = 0; round < 5; round++) {
        CUdeviceptr device;
        void *pinned;

        MUST(cuMemAlloc(&device, MIB - round * 1000));
        MUST(cuMemAllocHost(&pinned, MIB));
        MUST(cuMemFreeHost(pinned));
        MUST(cuMemFree(device));
    }
}

/* With room for 10 MiB, the third free evicts the first block, and only that one. */
SCENARIO(oldest_first)
{
    support_prime(2 * MIB);
    support_prime(4 * MIB);
    support_prime(6 * MIB);
    support_prime(4 * MIB);
    support_prime(6 * MIB);
}

SCENARIO(idle)
{
    support_prime(MIB);
    support_pause();
    support_prime(MIB);
}

SCENARIO(stale_bytes)
{
    CUdeviceptr device;
    uint32_t *pinned;

    for (int round = 0; round < 2; round++) {
        MUST(cuMemAlloc(&device, MIB));
        MUST(cuMemAllocHost((void **)&pinned, MIB));
        if (round)
            printf("%x %x\n", support_read(device + MIB - 4), pinned[MIB / 4 - 1]);
        MUST(cuMemsetD8(device, 0x55, MIB));
        memset(pinned, 0x55, MIB);
        MUST(cuMemFreeHost(pinned));
        MUST(cuMemFree(device));
    }
    exit(support_is("fails") ? 3 : 0);
}

SCENARIO(two_devices)
{
    CUcontext contexts[2] = {context};
    CUdeviceptr blocks[2];

    MUST(cuDevicePrimaryCtxRetain(&contexts[1], 1));
    for (int round = 0; round < 6; round++) {
        int device = -1;

        MUST(cuCtxSetCurrent(contexts[round % 2]));
        MUST(cuMemAlloc(&blocks[round % 2], MIB));
        MUST(
            cuPointerGetAttribute(&device, CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL, blocks[round % 2]));
        printf("%d", device);
        if (round < 4)
            MUST(cuMemFree(blocks[round % 2]));
    }
    support_kernels(inspect, 2);
    MUST(cuMemcpyDtoD(blocks[1], blocks[0], MIB));
}

/* The pool decides from records that arrive late, so the loop lasts about a second. */
SCENARIO(managed_loop)
{
    for (int round = 0; round < 50; round++) {
        CUdeviceptr block;

        MUST(cuMemAllocManaged(&block, 2 * MIB, CU_MEM_ATTACH_GLOBAL));
        if (support_is("host-first"))
            memset((void *)block, 1, 2 * MIB);
        support_launch(bump, block, 2 * MIB, 20 * MS, NULL);
        MUST(cuMemFree(block));
    }
}
