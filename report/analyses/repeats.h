/* Follows hashed bytes between host and device, and charges repeated copies to their lines. */
#pragma once

#include "report/analyses/analysis.h"

struct line_repeats {
    struct transfer repeated, known, returned;
    uint64_t held, changed; /* of the repeats, by what the device check found */
    uint64_t distinct_bytes;

    /* From sampled uploads, each of which stands for those since the last that was checked. */
    struct sampled_uploads {
        uint64_t checks, bytes, changed_bytes;
    } sampled[CHECK_KINDS];
    const struct stack *download; /* whose bytes went back up here */
};

struct repeats {
    SIDE_TABLE(struct line_repeats) by_line;
    struct contents *contents; /* what has been seen lately */
};

extern const struct analysis repeats_analysis;
