/* Programs that go on making new names, shapes or streams. The argument says how many. */
#include "tests/e2e/programs/support.h"

#include <nvtx3/nvToolsExt.h>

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
