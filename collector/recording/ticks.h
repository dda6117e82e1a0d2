/*
 * CLOCK_MONOTONIC for hot paths. For a moment after a thread has read that clock, it adds the
 * processor's cycle counter to that reading instead, which costs a third as much. Any thread.
 */
#pragma once

#include <stdint.h>

/* Once, before other threads ask. Until then, and without a trusted counter, the clock is read. */
void ticks_start(void);

uint64_t ticks_now(void);
