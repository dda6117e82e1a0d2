/* One kernel, launched from lines whose stacks are equally deep. */
#include "tests/e2e/programs/support.h"

static uint64_t zero;

#define LAUNCH()                                                                                   \
    MUST(cuLaunchKernel(inspect, 1, 1, 1, 32, 1, 1, 0, NULL, (void *[]){&zero, &zero, &zero}, NULL))

SCENARIO(lines_in_turn)
{
    for (volatile int i = 0; i < 1000; i++) {
        LAUNCH(); /* line: first */
        LAUNCH(); /* line: second */
        if (i == 900)
            LAUNCH(); /* line: once */
    }
    for (volatile int i = 0; i < 700; i++)
        LAUNCH(); /* line: later */
    MUST(cuCtxSynchronize());
}

SCENARIO(lines_through_a_helper)
{
    LAUNCH();
    for (volatile int i = 0; i < 1000; i++) {
        support_launch(inspect, 0, 0, 0, NULL);
        support_launch(inspect, 0, 0, 0, NULL);
        support_launch(inspect, 0, 0, 0, NULL);
    }
    MUST(cuCtxSynchronize());
}
