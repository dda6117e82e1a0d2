/* What the memory system must do for one warp's load, store or atomic. Any thread. */
#pragma once

#include "report/code/warp.h"

enum { SECTOR_BYTES = 32, LINE_BYTES = 128 };

/* Sums over `count` requests. */
struct requests {
    uint64_t count, lanes;
    uint64_t unknown; /* further requests, whose addresses could not be worked out */
    uint64_t addresses; /* that differ */
    uint64_t passes;    /* through the L1 cache, one for each line, or through shared memory's banks */
    uint64_t least_passes;
    uint64_t sectors, least_sectors; /* of global memory */
    uint64_t lowest, highest;        /* address */
    uint64_t stride;                 /* between neighbouring lanes, in the costliest request */
    uint64_t most_passes;
};

static inline bool requests_are_known(const struct requests *requests)
{
    return requests->count > requests->unknown;
}

void requests_add(struct requests *requests, const struct sass_instruction *instruction,
                  const struct lane_values *addresses, uint32_t lanes);
