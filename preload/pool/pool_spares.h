/*
 * Which idle blocks are filled together, and which keys get spare blocks so that their fills can
 * run ahead. The caller holds the pool's lock.
 */
#pragma once

#include "preload/pool/pool_index.h"

void spares_note_wait(struct pool_bin *bin, uint64_t ns);
bool spares_are_allowed(const struct pool_bin *bin);

/* Whether the bin should get a new block before its unfilled ones are filled. */
bool spares_want_another(const struct pool_index *index, const struct pool_bin *bin,
                         uint64_t idle_limit);

/* Of the context's bins that may have spares, one with a block that was freed lately; or NULL. */
struct pool_bin *spares_find_unfilled(const struct pool_index *index, uint64_t context);

/* Adds the bin's newest unfilled blocks to the batch, and marks them as being filled. */
void spares_gather(struct pool_bin *bin, struct pool_batch *batch);
