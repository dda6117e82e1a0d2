/* The sizes in which the pool asks the driver for blocks. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum { DRIVER_ALIGNMENT = 512, DRIVER_GRANULE = 2 << 20 };

/* Whether the driver puts such a block into a granule together with others. */
static inline bool size_is_packed(uint64_t bytes)
{
    return bytes < DRIVER_GRANULE;
}

/* The room that the driver gives a block anyway. Any more could make a program that fits fail. */
static inline uint64_t size_class(uint64_t bytes)
{
    uint64_t step = size_is_packed(bytes) ? DRIVER_ALIGNMENT : DRIVER_GRANULE;

    return (bytes + step - 1) & ~(step - 1);
}
