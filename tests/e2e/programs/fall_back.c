/* Work that events could hang, or could time in the wrong context. */
#include "tests/e2e/programs/support.h"

SCENARIO(foreign_stream)
{
    CUcontext second;

    MUST(cuDevicePrimaryCtxRetain(&second, 1));
    MUST(cuCtxSetCurrent(second));

    CUstream stream = support_stream();

    MUST(cuCtxSetCurrent(context));
    for (int i = 0; i < 10; i++) {
        support_launch(inspect, 0, 0, 2 * MS, stream);
        MUST(cuStreamSynchronize(stream));
    }
}
