/* The pool over the CUDA driver: which calls it may serve without the program noticing. Any thread.
 */
#pragma once

#include "preload/driver/call.h"
#include "preload/pool/pool.h"

/* Set by cache_open; NULL when nothing is pooled. */
extern struct pool *cache_pool;

void cache_open(uint64_t device_memory);

/* At exit. The driver may be shutting down, so from now on it answers every call itself. */
void cache_close(void);

/*
 * Serves an allocating call from an idle block, if it may. `block` comes with its memory kind,
 * flags and size, and leaves with the rest.
 */
bool cache_take(struct call *call, struct block *block, uint32_t stack);

/* After cache_take has declined. `flags` leaves with the record's BLOCK_ flags. */
CUresult cache_allocate(struct call *call, struct block *block, uint64_t *flags);

/* Serves a freeing call. `waited_until` goes from its start to the end of the program's share. */
CUresult cache_free(struct call *call, uint64_t *flags, uint64_t *waited_until);

/* Whether the driver would accept this range, had the pool neither padded nor kept anything. */
bool cache_range_is_valid(uint64_t address, uint64_t bytes);

void cache_note_error(CUresult error);
void cache_context_ended(uint64_t id);
void cache_trim(void);
