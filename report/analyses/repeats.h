/* Follows hashed bytes between host and device, and charges repeated copies to their lines. */
#pragma once

#include "report/analyses/analysis.h"

struct line_repeats {
    struct transfer repeated, known, returned;
    uint64_t held, changed; /* of the repeats, by what the device check found */
    uint64_t distinct_bytes;
};

struct repeats {
    SIDE_TABLE(struct line_repeats) by_line;
    struct contents *contents; /* what has been seen lately */
};

extern const struct analysis repeats_analysis;
