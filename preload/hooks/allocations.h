/* Writes the records of allocations and frees, whichever call made them. Any thread. */
#pragma once

#include "preload/driver/call.h"

/* Takes the stack. Unless the call takes no time to speak of, the caller puts its start in `time`.
 */
struct record allocations_begin(enum api api, enum memory_kind memory, uint64_t bytes);

/* Notes the start, and has the driver allocate. */
CUresult allocations_forward(struct record *record, struct hooked_call *call);

/* The caller has filled in the address, device and the like. Records a success or a failure. */
void allocations_end(struct record *record, CUresult result);

void allocations_freed(enum api api, uint64_t address, uint64_t flags, uint64_t start,
                       uint64_t end);

/* Records what the driver says is in use on the current GPU, for the report's ledger. */
void allocations_sample_usage(void);

/* From now on, those samples include the stream-ordered pool and the graphs' memory. */
void allocations_note_stream_pool(void);

/* The driver will reserve memory with no call to show it, so from now on frees take samples too. */
void allocations_expect_growth(void);
