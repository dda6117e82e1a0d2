/*
 * The arguments of a few launches of each kernel, with which the report works out the
 * addresses that a warp asks for. Any thread.
 */
#pragma once

#include "collector/recording/recorder.h"
#include "preload/light/work.h"

static inline uint64_t arguments_threads(const struct light_launch *launch)
{
    const uint32_t *grid = launch->grid, *block = launch->block;

    return (uint64_t)grid[0] * grid[1] * grid[2] * block[0] * block[1] * block[2];
}

/* At level 2 they only give a kernel's bytes, of which a smaller launch has too few to tell. */
static inline bool arguments_are_wanted(const struct light_launch *launch)
{
    return process.settings.level >= 3 || (process.settings.level == 2 && !process.settings.light &&
                                           arguments_threads(launch) >= 1 << 20);
}

/* After the launch has succeeded. Below level 3 it keeps only addresses on a GPU, and sizes. */
void arguments_sample(const struct light_launch *launch, void **parameters, void **extra);
