/* The sizes in which the pool asks the driver for blocks. */
#pragma once

#include <stdint.h>

enum { DRIVER_ALIGNMENT = 512, DRIVER_GRANULE = 2 << 20 };

/*
 * Rounds up to one of four steps per doubling and to a multiple of `unit`, a power of two, but
 * never into a further granule: the driver would have spent the rest of the last one anyway.
 */
static inline uint64_t size_class(uint64_t bytes, uint64_t unit)
{
    uint64_t step = bytes > 1 ? (UINT64_C(1) << (63 - __builtin_clzll(bytes - 1))) / 4 : 0;

    if (step < unit)
        step = unit;
    if (step > DRIVER_GRANULE)
        step = DRIVER_GRANULE;
    return (bytes + step - 1) & ~(step - 1);
}
