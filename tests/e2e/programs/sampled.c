/* Programs for --light, whose times are known although most launches go untimed. */
#include "tests/e2e/programs/support.h"

SCENARIO(long_among_short)
{
    CUstream stream = support_stream();

    for (int round = 0; round < 10; round++) {
        for (int i = 0; i < 2000; i++)
            support_launch(inspect, 0, 0, 0, stream);
        support_launch(bump, 0, 0, 30 * MS, stream);
    }
    MUST(cuStreamSynchronize(stream));
}

SCENARIO(changing_shapes)
{
    uint64_t zero = 0;
    void *parameters[] = {&zero, &zero, &zero};

    for (unsigned blocks = 1; blocks <= 30000; blocks++)
        MUST(cuLaunchKernel(inspect, blocks, 1, 1, 32, 1, 1, 0, NULL, parameters, NULL));
    MUST(cuCtxSynchronize());
}

/* The pauses let timings come in, after which the launches are repeats. */
static void repeat_on(CUstream stream)
{
    uint64_t zero = 0;
    void *parameters[] = {&zero, &zero, &zero}, *pinned;
    CUdeviceptr device;

    MUST(cuMemAlloc(&device, 8 * KIB));
    MUST(cuMemAllocHost(&pinned, 4 * KIB));
    for (unsigned i = 0; i < 3000; i++) {
        static char pageable[4 * KIB];

        MUST(cuMemsetD8Async(device, 0, 1000 + i % 2, stream));
        MUST(cuMemcpyHtoDAsync(device, i % 3 ? pinned : pageable, 2000 + i % 2, stream));
        MUST(cuLaunchKernel(i % 5 ? inspect : bump, 1 + i % 3, 1, 1, 32, 1, 1, 0, stream,
                            parameters, NULL));
        if (i % 500 == 0) {
            MUST(cuCtxSynchronize());
            support_sleep(30);
        }
    }
    MUST(cuCtxSynchronize());
}

/* One line launches throughout, while a stream's handle and then a context's are used again. */
SCENARIO(reused_handles)
{
    for (volatile int round = 0; round < 4; round++) {
        CUstream stream = round < 2 ? support_stream() : NULL;

        repeat_on(stream);
        if (stream) {
            MUST(cuStreamDestroy(stream));
        } else {
            MUST(cuDevicePrimaryCtxReset(0));
            support_start();
        }
    }
}

/* One line launches one handle in two contexts by turns, as it can with a library's kernel. */
SCENARIO(two_contexts)
{
    CUcontext second = NULL;

    for (volatile int round = 0; round < 8; round++) {
        if (round == 3)
            MUST(cuCtxCreate_v4(&second, NULL, 0, 0));
        MUST(cuCtxSetCurrent(second && round % 2 ? second : context));
        support_kernels(inspect, 500);
        support_sleep(30);
    }
}

SCENARIO(short_lived_streams)
{
    for (int i = 0; i < 1000; i++) {
        CUstream stream = support_stream();

        support_launch(inspect, 0, 0, 0, stream);
        support_launch(inspect, 0, 0, 0, stream);
        if (i % 16 == 0)
            MUST(cuCtxSynchronize());
        MUST(cuStreamDestroy(stream));
    }
    MUST(cuCtxSynchronize());
}

/* Timed work finishes, and is due to be read, while a capture in global mode is open. */
SCENARIO(slow_capture)
{
    CUstream running = support_stream(), captured = support_stream();
    CUgraph graph;

    support_launch(inspect, 0, 0, 50 * MS, running);
    MUST(cuStreamBeginCapture(captured, CU_STREAM_CAPTURE_MODE_GLOBAL));
    support_launch(bump, 0, 0, 0, captured);
    support_sleep(200);
    SHOW(cuStreamEndCapture(captured, &graph));
    MUST(cuCtxSynchronize());
}

SCENARIO(many_contexts)
{
    for (int i = 0; i < 100; i++) {
        support_kernels(inspect, 3);
        support_launch(bump, 0, 0, MS, NULL);
        MUST(cuDevicePrimaryCtxReset(0));
        support_start();
    }
}

static void *launch_behind(void *unused)
{
    MUST(cuCtxSetCurrent(context));

    CUstream stream = support_stream();

    for (int i = 0; i < 20000; i++)
        support_launch(inspect, 0, 0, 0, stream);
    MUST(cuStreamSynchronize(stream));
    return unused;
}

/* Nothing can be read while the capture is open, so more work gathers than there is room for. */
SCENARIO(backlog)
{
    CUstream captured = support_stream();
    CUgraph graph;

    support_kernels(inspect, 10);
    MUST(cuStreamBeginCapture(captured, CU_STREAM_CAPTURE_MODE_RELAXED));
    support_in_threads(launch_behind, 4, 0);
    MUST(cuStreamEndCapture(captured, &graph));
}

/* One kernel is always followed by another stream's, and that one by a wait. */
SCENARIO(side_by_side)
{
    CUstream first = support_stream(), second = support_stream();

    for (int round = 0; round < 20; round++) {
        support_launch(bump, 0, 0, MS, first);
        support_launch(inspect, 0, 0, MS, second);
        MUST(cuCtxSynchronize());
    }
}

SCENARIO(host_between_launches)
{
    for (int round = 0; round < 60; round++) {
        support_sleep(10); /* line: pause */
        support_launch(inspect, 0, 0, MS, NULL);
        MUST(cuCtxSynchronize());
    }
}
