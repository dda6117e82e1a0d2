/* How the pool's blocks come from the driver and go back to it. Any thread. */
#pragma once

#include "preload/pool/pool.h"

/* The parts of a `struct pool_backend`. `call` is the program's `struct hooked_call`, or NULL. */
int backend_allocate(struct pool_block *block, void *call);
void backend_release(const struct pool_block *block, enum pool_event why);
void backend_retrying(const struct pool_block *block);

/* Only a renewal has durations: its last try's, and its first's. */
void backend_record(enum pool_event event, const struct pool_block *block, uint64_t duration,
                    uint64_t cold_duration);
