/* Driver behaviour that a caching pool can break. Each must print what it prints natively. */
#include "tests/e2e/programs/support.h"

#include <stdatomic.h>

static const CUmemLocation first_gpu = {CU_MEM_LOCATION_TYPE_DEVICE, 0};

static void write_late(CUdeviceptr word, CUstream stream)
{
    support_launch(inspect, 0, 0, 30 * MS, stream);
    support_launch(bump, word, 4, 0, stream);
}

static CUdeviceptr shared_block;

static void *free_shared_block(void *unused)
{
    MUST(cuCtxSetCurrent(context));
    SHOW(cuMemFree(shared_block));
    return unused;
}

SCENARIO(free_waits)
{
    CUstream stream = support_stream();
    CUdeviceptr device, managed, other;
    volatile uint32_t *flag;
    CUcontext second;
    void *pinned;

    MUST(cuMemAllocHost((void **)&flag, sizeof *flag));
    MUST(cuMemAlloc(&device, MIB));
    MUST(cuMemAlloc(&other, MIB));
    MUST(cuMemAlloc(&shared_block, MIB));
    MUST(cuMemAllocManaged(&managed, MIB, CU_MEM_ATTACH_GLOBAL));
    MUST(cuMemAllocHost(&pinned, 4 * MIB));
    *flag = 0;
    write_late((uintptr_t)flag, stream);
    MUST(cuMemFree(device));
    printf("after a device free: %u\n", *flag);
    write_late((uintptr_t)flag, stream);
    MUST(cuMemFree(managed));
    printf("after a managed free: %u\n", *flag);
    write_late((uintptr_t)flag, stream);
    MUST(cuMemFreeHost(pinned));
    printf("after a pinned free: %u\n", *flag);
    write_late((uintptr_t)flag, stream);
    support_in_threads(free_shared_block, 1, 0);
    printf("after another thread's free: %u\n", *flag);
    MUST(cuCtxCreate_v4(&second, NULL, 0, 0));
    MUST(cuCtxPushCurrent(context));
    write_late((uintptr_t)flag, stream);
    MUST(cuCtxPopCurrent(NULL));
    MUST(cuMemFree(other));
    printf("after a free from another context: %u\n", *flag);
}

SCENARIO(reuse_across_streams)
{
    CUstream slow = support_stream(), fast = support_stream();
    CUdeviceptr first, second;

    MUST(cuMemAlloc(&first, MIB));
    write_late(first, slow);
    MUST(cuMemFree(first));
    MUST(cuMemAlloc(&second, MIB));
    MUST(cuMemsetD8Async(second, 2, 4, fast));
    MUST(cuCtxSynchronize());
    printf("the second block holds %x\n", support_read(second));
}

SCENARIO(bad_calls)
{
    CUdeviceptr device, none;
    void *pinned;

    MUST(cuMemAlloc(&device, MIB));
    MUST(cuMemAllocHost(&pinned, MIB));
    SHOW(cuMemFree(device + 512));
    SHOW(cuMemFreeHost((void *)device));
    SHOW(cuMemFree((uintptr_t)pinned));
    SHOW(cuMemFree(device));
    SHOW(cuMemFree(device));
    SHOW(cuMemFreeHost(pinned));
    SHOW(cuMemFreeHost(pinned));
    SHOW(cuMemFree(0));
    SHOW(cuMemAlloc(&none, 0));
    support_prime(256);
    SHOW(cuMemAlloc(NULL, 256));
    SHOW(cuMemAlloc(&none, SIZE_MAX - 100));
    SHOW(cuMemAllocManaged(&none, MIB, 99));
    MUST(cuCtxSetCurrent(NULL));
    SHOW(cuMemAlloc(&none, 256));
}

static void describe(CUdeviceptr address)
{
    CUpointer_attribute which[] = {CU_POINTER_ATTRIBUTE_MEMORY_TYPE,
                                   CU_POINTER_ATTRIBUTE_HOST_POINTER};
    CUdeviceptr start = 0, host = 0;
    size_t size = 0, range = 0;
    unsigned type = 9;

    SHOW(cuMemGetAddressRange(&start, &size, address));
    SHOW(cuPointerGetAttribute(&range, CU_POINTER_ATTRIBUTE_RANGE_SIZE, address));
    SHOW(cuPointerGetAttributes(2, which, (void *[]){&type, &host}, address));
    printf("size %zu, range %zu, type %u, echoed %d\n", size, range, type, host == address);
}

SCENARIO(exact_sizes)
{
    enum { SIZE = 70000 };
    static char host[SIZE + 1];
    CUdeviceptr block, managed;

    support_prime(SIZE + 5000);
    MUST(cuMemAlloc(&block, SIZE));
    MUST(cuMemAllocManaged(&managed, SIZE, CU_MEM_ATTACH_GLOBAL));
    describe(block + SIZE - 1);
    describe(block + SIZE);
    SHOW(cuMemcpyHtoD(block, host, SIZE));
    SHOW(cuMemcpyHtoD(block, host, SIZE + 1));
    SHOW(cuMemcpyDtoH(host, block + 1, SIZE));
    SHOW(cuMemsetD8(block, 0, SIZE + 1));
    SHOW(cuMemsetD32(block, 0, SIZE / 4 + 1));
    SHOW(cuMemPrefetchAsync_v2(managed, SIZE, first_gpu, 0, NULL));
    SHOW(cuMemPrefetchAsync_v2(managed, SIZE + 1, first_gpu, 0, NULL));
    MUST(cuMemFree(block));
    describe(block);
    SHOW(cuMemsetD8(block, 0, 1));
}

SCENARIO(pitches)
{
    static const size_t shapes[][2] = {{1000, 60}, {600, 100}, {1000, 60}, {100, 600}};

    for (size_t i = 0; i < sizeof shapes / sizeof *shapes; i++) {
        CUdeviceptr block;
        size_t pitch;

        MUST(cuMemAllocPitch(&block, &pitch, shapes[i][0], shapes[i][1], 4));
        printf("pitch %zu, aligned %d\n", pitch, block % 512 == 0);
        describe(block);
        SHOW(cuMemsetD8(block, 0, pitch * shapes[i][1]));
        MUST(cuMemFree(block));
    }
}

SCENARIO(device_reset)
{
    CUdeviceptr block;
    CUcontext own;

    MUST(cuMemAlloc(&block, 3 * MIB));
    support_prime(MIB);
    MUST(cuDevicePrimaryCtxReset(0));
    support_start();
    MUST(cuMemAlloc(&block, MIB));
    SHOW(cuMemsetD8(block, 0, MIB));
    SHOW(cuMemFree(block));
    for (int round = 0; round < 2; round++) {
        MUST(cuCtxCreate_v4(&own, NULL, 0, 0));
        MUST(cuMemAlloc(&block, MIB));
        SHOW(cuMemsetD8(block, 0, MIB));
        SHOW(cuMemFree(block));
        MUST(cuCtxDestroy(own));
    }
}

SCENARIO(free_memory_returns)
{
    size_t before, after, total;

    MUST(cuMemGetInfo(&before, &total));
    support_prime(256 * MIB);
    MUST(cuMemGetInfo(&after, &total));
    printf("free memory is back: %d\n", after + 16 * MIB > before);
}

SCENARIO(stream_capture)
{
    CUstream stream = support_stream();
    CUdeviceptr block;
    CUgraph graph;

    support_prime(MIB);
    MUST(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_RELAXED));
    SHOW(cuMemAlloc(&block, MIB));
    SHOW(cuMemFree(block));
    SHOW(cuStreamEndCapture(stream, &graph));

    MUST(cuMemAlloc(&shared_block, MIB));
    MUST(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_THREAD_LOCAL));
    support_in_threads(free_shared_block, 1, 0);
    SHOW(cuStreamEndCapture(stream, &graph));

    support_prime(MIB);
    MUST(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    SHOW(cuMemAlloc(&block, MIB));
    SHOW(cuStreamEndCapture(stream, &graph));
}

/* The loop is long enough for the pool to learn that only the GPU uses this site's blocks. */
SCENARIO(advice)
{
    int advised = 0, read_mostly, preferred;

    for (int round = 0; round < 60; round++) {
        CUdeviceptr block;

        MUST(cuMemAllocManaged(&block, MIB, CU_MEM_ATTACH_GLOBAL));
        MUST(cuMemRangeGetAttribute(&read_mostly, 4, CU_MEM_RANGE_ATTRIBUTE_READ_MOSTLY, block,
                                    MIB));
        MUST(cuMemRangeGetAttribute(&preferred, 4, CU_MEM_RANGE_ATTRIBUTE_PREFERRED_LOCATION, block,
                                    MIB));
        advised += read_mostly || preferred != CU_DEVICE_INVALID;
        support_launch(bump, block, MIB, 10 * MS, NULL);
        if (round >= 50) {
            MUST(cuMemAdvise_v2(block, MIB, CU_MEM_ADVISE_SET_READ_MOSTLY, first_gpu));
            MUST(cuMemAdvise_v2(block, MIB, CU_MEM_ADVISE_SET_PREFERRED_LOCATION, first_gpu));
        }
        MUST(cuMemFree(block));
    }
    printf("new blocks with advice: %d\n", advised);
}

SCENARIO(attachments)
{
    CUipcMemHandle handles[2];
    uint64_t ids[2];
    CUdeviceptr block;
    unsigned flags = 0;
    void *pinned;

    for (int i = 0; i < 2; i++) {
        MUST(cuMemAlloc(&block, 4 * MIB));
        MUST(cuIpcGetMemHandle(&handles[i], block));
        MUST(cuMemFree(block));
        MUST(cuMemAlloc(&block, 8 * MIB));
        MUST(cuPointerGetAttribute(&ids[i], CU_POINTER_ATTRIBUTE_BUFFER_ID, block));
        MUST(cuMemFree(block));
        MUST(cuMemAlloc(&block, 16 * MIB));
        MUST(cuPointerGetAttribute(&flags, CU_POINTER_ATTRIBUTE_SYNC_MEMOPS, block));
        printf("synchronous %u\n", flags);
        MUST(cuPointerSetAttribute(&(unsigned){1}, CU_POINTER_ATTRIBUTE_SYNC_MEMOPS, block));
        MUST(cuMemFree(block));
        MUST(cuMemHostAlloc(&pinned, MIB, i ? 0 : CU_MEMHOSTALLOC_WRITECOMBINED));
        MUST(cuMemHostGetFlags(&flags, pinned));
        printf("write-combined %d\n", (flags & CU_MEMHOSTALLOC_WRITECOMBINED) != 0);
        MUST(cuMemFreeHost(pinned));
    }
    printf("new handle %d, new id %d\n",
           memcmp(handles[0].reserved, handles[1].reserved, CU_IPC_HANDLE_SIZE) != 0,
           ids[0] != ids[1]);
}

static atomic_int clobbered;

static void *mark_blocks(void *index)
{
    MUST(cuCtxSetCurrent(context));

    CUstream stream = support_stream();

    for (unsigned round = 0; round < 100; round++) {
        unsigned char mark = (unsigned char)((uintptr_t)index * 16 + round % 16);
        CUdeviceptr block;

        MUST(cuMemAlloc(&block, 4 * KIB << round % 3));
        MUST(cuMemsetD8Async(block, mark, 4, stream));
        support_launch(bump, block, 4, 1000, stream);
        MUST(cuStreamSynchronize(stream));
        clobbered += support_read(block) != mark * 0x01010101U + 1;
        MUST(cuMemFree(block));
    }
    return NULL;
}

SCENARIO(many_threads)
{
    support_in_threads(mark_blocks, 8, 0);
    printf("clobbered blocks: %d\n", clobbered);
}

SCENARIO(kernel_fault)
{
    CUdeviceptr block, other;

    MUST(cuMemAlloc(&block, MIB));
    support_prime(MIB);
    support_launch(bump, support_is("wild") ? 8 : block, 4, 0, NULL);
    SHOW(cuMemFree(block));
    SHOW(cuMemAlloc(&other, MIB));
    SHOW(cuCtxSynchronize());
}

/* For a GPU of 64 MiB: each request fits only once the idle block has gone back. */
SCENARIO(out_of_memory)
{
    CUmemAllocationProp properties = {CU_MEM_ALLOCATION_TYPE_PINNED, .location = first_gpu};
    CUmemGenericAllocationHandle handle;
    CUdeviceptr block;

    support_prime(32 * MIB);
    SHOW(cuMemAlloc(&block, 48 * MIB));
    MUST(cuMemFree(block));
    SHOW(cuMemAllocAsync(&block, 40 * MIB, NULL));
    MUST(cuMemFreeAsync(block, NULL));
    MUST(cuCtxSynchronize());
    support_prime(32 * MIB);
    SHOW(cuMemCreate(&handle, 48 * MIB, &properties, 0));
    MUST(cuMemRelease(handle));

    /* Leaves 600 KiB, so no block may be padded. */
    MUST(cuMemAlloc(&block, 62 * MIB));
    MUST(cuMemAlloc(&block, MIB));
    MUST(cuMemAlloc(&block, 384 * KIB));
    MUST(cuMemAlloc(&block, 40 * KIB));
    SHOW(cuMemAlloc(&block, 600 * KIB));
    SHOW(cuMemAlloc(&block, 2 * MIB));
}
