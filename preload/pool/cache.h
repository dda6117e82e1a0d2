/* The pool over the CUDA driver: which calls it may serve unnoticed. Any thread. */
#pragma once

#include "preload/driver/call.h"
#include "preload/pool/pool.h"

/* Set by cache_open; NULL when nothing is pooled. */
extern struct pool *cache_pool;

/* Before the trace opens. Turns the pool off under a tool that checks the program's memory. */
void cache_prepare(void);

void cache_open(uint64_t device_memory);

/* At exit. The driver may be shutting down, so from now on it answers every call itself. */
void cache_close(void);

/* Forwards any call, and once more after emptying the pool if memory ran out. */
CUresult cache_forward(struct hooked_call *call);

/*
 * Serves an allocating call from an idle block, if it may. `block` comes with its memory kind,
 * flags and size, and leaves with the rest. `filled_from` is set to a time if the call had to fill
 * the block or to wait for that.
 */
bool cache_take(struct hooked_call *call, struct pool_block *block, uint32_t stack,
                uint64_t *filled_from);

/* After cache_take has declined. `flags` leaves with the record's BLOCK_ flags. */
CUresult cache_allocate(struct hooked_call *call, struct pool_block *block, uint64_t *flags);

/*
 * Serves a freeing call. `waited_until` comes as the call's start. It leaves as the time when the
 * wait for the GPU ended, which leaves out the pool's own work after it.
 */
CUresult cache_free(struct hooked_call *call, uint64_t *flags, uint64_t *waited_until);

/* Before a wait for this stream. Filling spare blocks costs a thread nothing that would idle. */
void cache_fill_while_busy(CUstream stream);

/* Whether the driver would accept this range, had the pool neither padded nor kept anything. */
bool cache_range_is_valid(uint64_t address, uint64_t bytes);

/* The same, and gives the block. Its bytes are 0 unless it is a live one of the pool's. */
bool cache_find_range(uint64_t address, uint64_t bytes, struct pool_span *block);

void cache_note_error(CUresult error);
void cache_context_ended(uint64_t id);
void cache_abandon(void);
void cache_trim(void);
