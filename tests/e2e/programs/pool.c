/* Programs that show what the pool keeps and what it gives back. */
#include "tests/e2e/programs/support.h"

SCENARIO(reuse)
{
    for (size_t round = 0; round < 5; round++) {
        CUdeviceptr device;
        void *pinned;

        MUST(cuMemAlloc(&device, 4 * MIB - round * 1000));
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

static CUdeviceptr allocate(size_t bytes)
{
    CUdeviceptr block = 0;

    if (support_is("pinned"))
        MUST(cuMemAllocHost((void **)&block, bytes));
    else if (support_is("managed"))
        MUST(cuMemAllocManaged(&block, bytes, CU_MEM_ATTACH_GLOBAL));
    else if (support_is("pitched"))
        MUST(cuMemAllocPitch(&block, &(size_t){0}, bytes / 2, 2, 4));
    else
        MUST(cuMemAlloc(&block, bytes));
    return block;
}

/* Counts on zero, as a histogram with no memset does. Only the GPU touches the blocks. */
SCENARIO(counts_from_zero)
{
    CUstream streams[] = {NULL, support_stream(), support_stream()};
    CUdeviceptr results;
    int wrong = 0;

    MUST(cuMemAlloc(&results, KIB));
    for (size_t round = 0; round < 40; round++) {
        size_t bytes = 4 * MIB - (support_is("pitched") ? 0 : round % 2 * 4 * KIB);
        CUstream stream = streams[round % 3];
        CUdeviceptr block = allocate(bytes);

        support_launch(bump, block, bytes, support_is("managed") ? 20 * MS : 0, stream);
        MUST(cuStreamSynchronize(stream));
        MUST(cuMemcpyDtoD(results, block + bytes - 4, 4));
        wrong += support_read(results) != 1;
        MUST(support_is("pinned") ? cuMemFreeHost((void *)block) : cuMemFree(block));
    }
    printf("%d wrong\n", wrong);
}

static void free_past_the_pool(CUdeviceptr block, CUstream stream)
{
    CUgraph graph;

    if (support_is("captured"))
        MUST(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_RELAXED));
    if (support_is("exported"))
        MUST(cuIpcGetMemHandle(&(CUipcMemHandle){{0}}, block));
    MUST(support_is("ordered") ? cuMemFreeAsync(block, stream) : cuMemFree(block));
    if (support_is("captured"))
        MUST(cuStreamEndCapture(stream, &graph));
    MUST(cuCtxSynchronize());
}

/* Every block is freed, so the driver alone would have cleared their granule. */
SCENARIO(new_block_beside_kept_ones)
{
    CUstream stream = support_stream();
    CUdeviceptr used = allocate(8 * KIB), early = allocate(KIB), late = allocate(2 * KIB);

    support_launch(bump, used, 8 * KIB, 0, NULL);
    MUST(cuMemFree(early));
    free_past_the_pool(used, stream);

    CUdeviceptr newcomer = allocate(16 * KIB);

    MUST(cuMemFree(late));
    MUST(cuMemFree(newcomer));

    CUdeviceptr fresh = allocate(4 * KIB);

    printf("%u\n", support_read(fresh));
    MUST(cuMemFree(fresh));
    MUST(cuMemFree(allocate(4 * KIB)));
}

SCENARIO(hot_loop)
{
    CUstream stream = support_stream();

    for (int round = 0; round < 1000; round++) {
        CUdeviceptr block = allocate(4 * KIB);

        support_launch(bump, block, 4 * KIB, MS / 20, stream);
        MUST(cuStreamSynchronize(stream));
        if (support_read(block) != 1)
            puts("stale");
        MUST(cuMemFree(block));
    }
}

static void *launch_or_free(void *index)
{
    static _Atomic bool is_done;

    MUST(cuCtxSetCurrent(context));
    if (!index) {
        for (int round = 0; round < 70; round++)
            MUST(cuMemFree(allocate(4 * MIB)));
        is_done = true;
    }
    for (CUstream streams[] = {support_stream(), support_stream()}; !is_done;) {
        for (int i = 0; i < 2; i++) {
            MUST(cuStreamSynchronize(streams[i]));
            support_launch(inspect, 0, 0, (uint64_t)(50 + 10 * i) * MS, streams[i]);
        }
    }
    return NULL;
}

SCENARIO(frees_beside_kernels)
{
    support_in_threads(launch_or_free, 2, 0);
}

SCENARIO(room_taken)
{
    static const size_t sizes[] = {600, 70 * KIB + 1, 680 * KIB, MIB + 1, 5 * MIB};
    size_t before, after, total;

    for (size_t i = 0; i < sizeof sizes / sizeof *sizes; i++) {
        MUST(cuMemGetInfo(&before, &total));
        for (int count = 0; count < 60; count++)
            allocate(sizes[i]);
        MUST(cuMemGetInfo(&after, &total));
        printf("%zu\n", before - after);
    }
}

SCENARIO(deep_stack)
{
    CUmodule module;
    CUfunction kernel;
    size_t before, total;

    MUST(cuModuleLoadData(&module, "x"));
    MUST(cuModuleGetFunction(&kernel, module, "deep_stack"));
    MUST(cuMemGetInfo(&before, &total));
    support_kernels(kernel, 1);
    SHOW(cuMemAlloc(&(CUdeviceptr){0}, before - 100 * MIB));
}
