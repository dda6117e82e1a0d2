/* The sizes of a launch. */
#pragma once

#include "common/trace/records.h"
#include "report/code/warp.h"

static inline uint64_t shape_blocks(const struct record_shape *shape)
{
    return shape->grid[0] * shape->grid[1] * shape->grid[2];
}

static inline uint64_t shape_block_threads(const struct record_shape *shape)
{
    return shape->block[0] * shape->block[1] * shape->block[2];
}

static inline uint64_t shape_block_warps(const struct record_shape *shape)
{
    return (shape_block_threads(shape) + WARP_LANES - 1) / WARP_LANES;
}
