/*
 * Looks at the bytes of a few of the largest copies, within a hundredth of the run: whether an
 * upload repeats the one before, or returns what was just downloaded. Only the answer is recorded.
 * Any thread.
 */
#pragma once

#include "preload/deep/places.h"

/* After the call has succeeded. */
void sampled_after_copy(struct copy_end *target, struct copy_end *source, uint64_t bytes,
                        uint32_t stack, bool is_async);

/* After a wait, by which an asynchronous download has most likely arrived. */
void sampled_after_wait(void);
