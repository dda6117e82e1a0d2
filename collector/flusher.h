/*
 * The thread that flushes and stops CUPTI and the sources of samples that are polled. A thread of
 * the program may hold locks that they need, so it never makes those calls itself: it asks this
 * thread, and waits with a limit. Any thread.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Once, after cuInit. Starts CUPTI and those sources too, if the level calls for them. */
void flusher_start(int driver_version);

/* Starts CUPTI if --light has put that off. Returns whether this call has tried to. */
bool flusher_start_late(bool is_capturing);

void flusher_flush(void);
void flusher_stop(uint64_t patience_ns);

/* The program is about to call CUPTI itself. Also before flusher_start. */
void flusher_step_aside(void);
