/* Work that events could hang, or could time in the wrong context. */
#include "tests/e2e/programs/support.h"

SCENARIO(foreign_stream)
{
    CUcontext second;

    MUST(cuDevicePrimaryCtxRetain(&second, 1));
    MUST(cuCtxSetCurrent(second));

    CUstream stream = support_stream();

    MUST(cuCtxSetCurrent(context));
    /* Long enough to be timed by a thread that must wait for a processor. */
    for (int i = 0; i < 10; i++) {
        support_launch(inspect, 0, 0, 80 * MS, stream);
        MUST(cuStreamSynchronize(stream));
    }
}

/* `bump` stands for a kernel that waits for `release`, which its earlier launches did not. */
SCENARIO(waiting_kernel)
{
    CUstream own = support_stream();
    CUfunction release;
    CUmodule module;

    MUST(cuModuleLoadData(&module, ""));
    MUST(cuModuleGetFunction(&release, module, "release"));
    for (volatile int round = 0; round < 12; round++) {
        support_launch(bump, 0, 0, (round < 10 ? 1 : 100) * MS, own);
        if (round >= 10)
            support_launch(release, 0, 0, 0, support_stream());
        MUST(cuStreamSynchronize(own));
    }
}

/* No wait and no later launch meets these kernels while they run. */
SCENARIO(unawaited_kernels)
{
    for (int i = 0; i < 8; i++) {
        support_launch(bump, 0, 0, 20 * MS, NULL);
        support_sleep(50);
    }
    for (int i = 0; i < 20; i++)
        support_launch(inspect, 0, 0, 5 * MS, NULL);
    support_sleep(150);
    MUST(cuCtxSynchronize());
}
