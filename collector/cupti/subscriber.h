/* Starts, flushes and stops CUPTI. Any thread. */
#pragma once

#include <stdbool.h>

/* Once, after cuInit and before any context. A failure becomes a note in the trace. */
void subscriber_start(int driver_version);

/* Whether launches are expected to get records. */
bool subscriber_is_tracing(void);

/* Records the GPU work that has finished. */
void subscriber_flush(void);

/* At exit: records what is left. CUPTI is never called again. */
void subscriber_stop(void);

/* The program is about to use the CUPTI library `handle` itself. Also before subscriber_start. */
void subscriber_step_aside(const void *handle);
