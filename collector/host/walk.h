/*
 * Unwinds another thread's stack from a snapshot, with libunwind. Every read is checked, since the
 * thread may have moved on. For the sampler's thread.
 */
#pragma once

#include "collector/host/snapshot.h"

/* False if libunwind's library for other threads' stacks is missing. */
bool walk_load(void);

/* Returns the number of return addresses, innermost first. */
size_t walk_stack(const struct snapshot *snapshot, uintptr_t *addresses, size_t capacity);
