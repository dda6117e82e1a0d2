/* Address ranges in a search tree. */
#pragma once

#include <stdint.h>

/* For tsearch: ranges that overlap are equal, so a lookup finds the one that holds an address. */
static inline int overlap_order(uint64_t a, uint64_t a_size, uint64_t b, uint64_t b_size)
{
    return a + a_size <= b ? -1 : b + b_size <= a;
}
