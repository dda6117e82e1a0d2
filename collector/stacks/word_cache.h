/* Small numbers by hashed key. A lookup touches one cache line, and may find nothing. Any thread.
 */
#pragma once

#include <stdatomic.h>
#include <stddef.h>
#include <stdint.h>

enum { WORD_CACHE_SETS = 1 << 12, WORD_CACHE_WAYS = 8, WORD_CACHE_VALUE_BITS = 24 };

/* A word has the key's high bits, and then the value. */
struct word_cache {
    _Alignas(64) _Atomic uint64_t words[WORD_CACHE_SETS][WORD_CACHE_WAYS];
};

static inline _Atomic uint64_t *word_cache_set(struct word_cache *cache, uint64_t key)
{
    return cache->words[(key ^ key >> 32) % WORD_CACHE_SETS];
}

/* 0 if it is not there. */
static inline uint32_t word_cache_find(struct word_cache *cache, uint64_t key)
{
    const _Atomic uint64_t *set = word_cache_set(cache, key);

    for (size_t way = 0; way < WORD_CACHE_WAYS; way++) {
        uint64_t word = atomic_load_explicit(&set[way], memory_order_acquire);

        if ((word ^ key) >> WORD_CACHE_VALUE_BITS == 0)
            return (uint32_t)(word % (1 << WORD_CACHE_VALUE_BITS));
    }
    return 0;
}

static inline void word_cache_keep(struct word_cache *cache, uint64_t key, uint32_t value)
{
    _Atomic uint64_t *set = word_cache_set(cache, key);
    size_t way = 0;

    while (way < WORD_CACHE_WAYS && set[way] && (set[way] ^ key) >> WORD_CACHE_VALUE_BITS)
        way++;
    if (value >> WORD_CACHE_VALUE_BITS == 0)
        set[way < WORD_CACHE_WAYS ? way : (key >> 48) % WORD_CACHE_WAYS] =
            key >> WORD_CACHE_VALUE_BITS << WORD_CACHE_VALUE_BITS | value;
}
