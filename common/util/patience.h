/*
 * A wait with a limit: `while (!done && patience_nap(&patience)) continue;`. It takes no lock,
 * allocates nothing and is no cancellation point, so it also works in a signal handler.
 */
#pragma once

#include "common/util/clock.h"

#include <stdbool.h>

struct patience {
    uint64_t left_ns;
    uint64_t napped_ns;
};

/* Sleeps for a moment. Returns false, without sleeping, once the limit has been reached. */
static inline bool patience_nap(struct patience *patience)
{
    /* A nap counts for little however long it took, so Ctrl-Z or a debugger ends no wait. */
    const uint64_t shortest = 20 * NS_PER_US, longest = NS_PER_MS, most_counted = 10 * NS_PER_MS;
    uint64_t nap = shortest + patience->napped_ns / 16;

    if (!patience->left_ns)
        return false;

    uint64_t start = clock_now();

    clock_sleep(nap < longest ? nap : longest);

    uint64_t slept = since(start, clock_now());

    if (slept > most_counted)
        slept = most_counted;
    patience->napped_ns += slept;
    patience->left_ns = since(slept, patience->left_ns);
    return true;
}
