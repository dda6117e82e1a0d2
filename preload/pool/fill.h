/*
 * Gives a block known contents before the program sees it. Any thread.
 *
 * The GPU fills a block while it lies idle, in a stream of cuprof's own. Each fill gets a ticket,
 * counted for each context, and the block is handed out only once that ticket is done. So it does
 * not matter which stream, library or process uses the block first.
 */
#pragma once

#include "preload/pool/pool.h"

#include <cuda.h>

/* The latest ticket of the context that is known to be done. */
uint64_t fill_done(uint64_t context);

/*
 * Waits for the current context's fills, but only briefly: one can be stuck behind a kernel that
 * fills the GPU, and an allocation must not wait for that.
 */
void fill_await(uint64_t context);

/* Waits for all the work of the current context, as a free does. Inside the gate. */
CUresult fill_drain(uint64_t context);

/* After fill_drain, sets the block's ticket. False if the block cannot be filled. */
bool fill_idle_block(struct pool_block *block);

/* After fill_drain, for a block that goes back to the driver while others keep its chunk in use. */
void fill_departing_block(const struct pool_block *block);

/* Just before the program gets the block. */
void fill_for_program(const struct pool_block *block, bool is_reused);

void fill_expect_managed(int device);
void fill_context_ended(uint64_t context);

/* How many streams have been made for filling. */
uint64_t fill_streams(void);
