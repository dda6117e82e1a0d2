/* How many of a kernel's warps fit on a multiprocessor at once, and what stops more. */
#pragma once

#include "common/trace/records.h"

struct occupancy {
    bool is_known;
    uint64_t blocks; /* per multiprocessor */
    double fraction;
    const char *limit; /* NULL at full occupancy */
    double waves;      /* the grid, over what the whole GPU holds at once */
};

struct occupancy occupancy_of(const struct record_shape *shape, const struct record_device *device);
