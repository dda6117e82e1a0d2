/* Ways to spend time on the host, and to tell a test how long they took. */
#pragma once

#include "common/util/clock.h"

#include <inttypes.h>
#include <stdio.h>

#define TIMED(name, statement)                                                                     \
    do {                                                                                           \
        uint64_t timed_from = clock_now();                                                         \
                                                                                                   \
        statement;                                                                                 \
        printf("took %s %" PRIu64 "\n", name, clock_now() - timed_from);                           \
    } while (0)

static inline void spend_cpu(uint64_t ns)
{
    uint64_t end = clock_read(CLOCK_THREAD_CPUTIME_ID) + ns;

    while (clock_read(CLOCK_THREAD_CPUTIME_ID) < end)
        for (volatile int i = 0; i < 20000; i++)
            continue;
}
