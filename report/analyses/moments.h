/*
 * Whether each GPU was busy at evenly spaced moments of the host's calendar clock. Processes that
 * share a GPU look at the same moments, so together they tell how busy it really was.
 */
#pragma once

#include "report/analyses/analysis.h"

enum { MOMENTS = 4096, MOMENT_WORDS = MOMENTS / 64 };

/* Zeros hold no moment. The spacing doubles whenever the moments run out. */
struct moments {
    uint64_t first; /* its number, counted from 1970 */
    uint64_t doublings;
    uint64_t busy[MOMENT_WORDS];
};

struct device_moments {
    SIDE_TABLE(struct moments) by_device;
};

void moments_merge(struct moments *sum, const struct moments *part);

/* Of the moments between these two times, the share that are busy. Negative if there is none. */
double moments_busy_share(const struct moments *moments, uint64_t from_unix_ns,
                          uint64_t to_unix_ns);

extern const struct analysis moments_analysis;
