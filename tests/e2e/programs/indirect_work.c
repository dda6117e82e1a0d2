/* GPU work that no launch on the host stands for. */
#include "tests/e2e/programs/support.h"

/* The host waits for each kernel, and then dawdles. */
SCENARIO(waits_for_each)
{
    for (int i = 0; i < 30; i++) {
        support_launch(support_is("bump") ? bump : inspect, 0, 0, 2 * MS, NULL);
        MUST(cuCtxSynchronize());
        support_sleep(2);
    }
}
