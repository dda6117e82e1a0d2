/* What the memory system must do for one warp's load, store or atomic. Any thread. */
#pragma once

#include "report/code/warp.h"

enum { SECTOR_BYTES = 32, LINE_BYTES = 128 };

/* What a request to global memory is taken to need if data decides its addresses. */
enum { UNKNOWN_PASSES = 8 };

/* Sums over `count` requests. */
struct requests {
    uint64_t count, lanes;
    uint64_t unknown;   /* further requests, whose addresses could not be worked out */
    uint64_t relative;  /* of `count`, those of which only the pattern is known */
    uint64_t addresses; /* that differ */
    uint64_t passes;    /* through the banks of the L1 cache or of shared memory, a cycle each */
    uint64_t least_passes;
    uint64_t sectors, least_sectors; /* of global memory */
    uint64_t lowest, highest;        /* address */
    /* Of the costliest request: between the first lanes that differ, and the bytes up to a gap. */
    uint64_t stride, run;
    uint64_t most_passes;
    uint64_t start,
        travel;       /* the latest warp's first address, and the farthest that one moved on */
    bool is_relative; /* only differences between a warp's addresses are right */
};

static inline bool requests_are_known(const struct requests *requests)
{
    return requests->count > requests->unknown;
}

/* A row that starts in the middle of a sector touches one more, and is not scattered. */
static inline bool requests_are_scattered(const struct requests *requests)
{
    return requests_are_known(requests) && requests->sectors >= 2 * requests->least_sectors &&
           requests->sectors >= requests->least_sectors + 3 * requests->count;
}

/* Whether a few neighbouring lanes do take neighbouring addresses, before a gap. */
static inline bool requests_come_in_runs(const struct requests *requests)
{
    return requests->run > requests->stride;
}

void requests_add(struct requests *requests, const struct sass_instruction *instruction,
                  const struct lane_values *addresses, uint32_t lanes, bool is_warps_first);
