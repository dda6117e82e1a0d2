/* Programs that go on and on. The argument says for how many rounds. */
#include "tests/e2e/programs/support.h"

#include <nvtx3/nvToolsExt.h>
#include <sys/prctl.h>
#include <sys/wait.h>

static long rounds(void)
{
    return strtol(argument, NULL, 10);
}

SCENARIO(numbered_steps)
{
    char name[32];

    for (long i = 0; i < rounds(); i++) {
        snprintf(name, sizeof name, "step %ld", i);
        nvtxRangePushA(name);
        snprintf(name, sizeof name, "layer %ld", i % 2);
        nvtxRangePushA(name);
        support_launch(inspect, 0, 0, 0, NULL);
        nvtxRangePop();
        nvtxRangePop();
    }
    MUST(cuCtxSynchronize());
}

SCENARIO(growing_grids)
{
    uint64_t zero = 0;
    void *parameters[] = {&zero, &zero, &zero};

    for (long i = 0; i < rounds(); i++)
        MUST(cuLaunchKernel(inspect, (unsigned)i + 1, 1, 1, 32, 1, 1, 0, NULL, parameters, NULL));
    MUST(cuCtxSynchronize());
}

SCENARIO(short_streams)
{
    for (long i = 0; i < rounds(); i++) {
        CUstream stream = support_stream();

        support_launch(inspect, 0, 0, 0, stream);
        MUST(cuStreamSynchronize(stream));
        MUST(cuStreamDestroy(stream));
    }
}

/* Every round allocates, launches, copies and frees, so each total says how far the run got. */
SCENARIO(steady)
{
    CUdeviceptr kept, block;

    MUST(cuMemAlloc(&kept, 3 * MIB));
    for (long i = 0; i < rounds(); i++) {
        nvtxRangePushA("step");
        MUST(cuMemAlloc(&block, 4 * KIB));
        for (int k = 0; k < 4; k++)
            support_launch(inspect, 0, 0, 0, NULL);
        support_read(block);
        MUST(cuMemFree(block));
        nvtxRangePop();
    }
    printf("children: %d\n", waitpid(-1, NULL, WNOHANG | __WALL));
}

SCENARIO_BEFORE_CUDA(steady_adopter)
{
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    support_start();
    steady();
}

SCENARIO(counted_launches)
{
    for (long done = 0; done < rounds(); done += 100)
        support_kernels(inspect, 100);
}

/* NOLINTBEGIN(misc-no-recursion): the bits of `path` choose a line in each frame. */
__attribute__((noinline)) static long descend(long path, int depth)
{
    volatile long result = 0;
    CUdeviceptr block;

    if (depth == 0) {
        MUST(cuMemAlloc(&block, KIB));
        MUST(cuMemFree(block));
    } else if (path & 1) {
        result = descend(path >> 1, depth - 1) + 1;
    } else {
        result = descend(path >> 1, depth - 1) * 3;
    }
    return result;
}
/* NOLINTEND(misc-no-recursion) */

SCENARIO(many_stacks)
{
    for (long i = 0; i < rounds(); i++)
        descend(i, 36);
}
