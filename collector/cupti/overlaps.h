/*
 * A kernel launched with programmatic stream serialization starts early, and waits on the GPU for
 * the one before it. CUPTI's record includes that wait. Any thread.
 */
#pragma once

#include <stdint.h>

/* For each kernel, in its stream's order: when it had the stream to itself. */
uint64_t overlaps_own_start(uint32_t context, uint32_t stream, uint64_t start, uint64_t end);
