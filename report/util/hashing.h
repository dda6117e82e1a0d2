/* uthash, with XXH3 as its hash. */
#pragma once

/* Inline, a key of known size takes a few instructions. */
#define XXH_INLINE_ALL
#include <xxhash.h>

#define HASH_FUNCTION(key, size, hash) ((hash) = (unsigned)XXH3_64bits(key, size))
#include <uthash.h>
