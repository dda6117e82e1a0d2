/* XXH3, compiled in so that the profiled process needs no library for it. */
#pragma once

#include <stddef.h>
#include <stdint.h>

uint64_t hash_bytes(const void *bytes, size_t size, uint64_t seed);

/* For two words on a hot path: the halves of their product, folded together. */
static inline uint64_t hash_pair(uint64_t first, uint64_t second)
{
    __extension__ unsigned __int128 product = first ^ UINT64_C(0x9e3779b97f4a7c15);

    product *= second ^ UINT64_C(0xc2b2ae3d27d4eb4f);
    return (uint64_t)product ^ (uint64_t)(product >> 64);
}

/* A place in a table of 2 to the `bits`, for a key that may be as regular as an address. */
static inline size_t hash_to_bits(uint64_t key, unsigned bits)
{
    return key * UINT64_C(0x9e3779b97f4a7c15) >> (64 - bits);
}
