/*
 * When a managed block may be reused. Reuse spares the GPU its page faults, but if the host
 * touches the next block first, the dead contents migrate back, which is slower than no pool and
 * is traffic that the program never caused. So blocks stay with the stack that allocated
 * them, and a stack's blocks are reused only while unified-memory records show that the host leaves
 * them alone. Any thread.
 */
#pragma once

#include "preload/pool/pool.h"

bool managed_may_reuse(const struct pool_block *block);
void managed_allocated(struct pool_block *block);
void managed_released(const struct pool_block *block);
