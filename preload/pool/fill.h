/*
 * Gives a block known contents before the program sees it. Any thread.
 *
 * The GPU fills blocks while they lie idle, in a stream of cuprof's own. Each batch gets a ticket,
 * counted for each context, and a block is handed out only once its ticket is done. So it does not
 * matter which stream, library or process uses the block first.
 */
#pragma once

#include "preload/pool/pool.h"

#include <cuda.h>

/* Whether the GPU must fill a block of this kind before it is reused, and whether it can. */
bool fill_needs_gpu(enum memory_kind memory);
bool fill_is_possible(void);

/* Inside the interlock, for the current context's blocks. Returns their ticket, or POOL_UNFILLED.
 */
uint64_t fill_start(const struct pool_key *key, const struct pool_batch *batch);

/* The latest ticket of the context that is known to be done. */
uint64_t fill_done(uint64_t context);

/*
 * Waits for the current context's fills, but only briefly: one can be stuck behind a kernel that
 * fills the GPU, and an allocation must not wait for that. False if it gave up. Inside the
 * interlock.
 */
bool fill_await(uint64_t context);
uint64_t fill_patience_ns(uint64_t bytes);

/* Waits for all the work of the current context, as a free does. Inside the interlock. */
CUresult fill_drain(uint64_t context);

/* Whether a later block could hold this one's bytes, were the driver to get it back as it is. */
bool fill_could_show_again(const struct pool_block *block);

/* Before a block goes back to the driver: at once, or after the work in a stream of the program's.
 */
void fill_departing(const struct pool_block *block);
void fill_departing_in(CUstream stream, const struct pool_block *block);

/* Just before the program gets the block. */
void fill_for_program(const struct pool_block *block, bool is_reused);

void fill_expect_managed(int device);
void fill_context_ended(uint64_t context);

/* How many streams have been made for filling. */
uint64_t fill_streams(void);
