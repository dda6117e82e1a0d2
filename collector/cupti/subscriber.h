/* Starts, flushes and stops CUPTI. One thread at a time, unless a function says otherwise. */
#pragma once

#include <cupti_callbacks.h>
#include <stdbool.h>

/*
 * Once, after cuInit and before any context. A failure becomes a note in the trace. Returns false
 * if CUPTI is needed only for managed memory, in which case subscriber_start_late may follow.
 */
bool subscriber_start(int driver_version);

/* Once. It may run beside the others, but for subscriber_step_aside. */
void subscriber_start_late(int driver_version, bool is_capturing);

bool subscriber_is_attached(void);

typedef void (*resource_listener)(CUpti_CallbackId id, const CUpti_ResourceData *resource);

/* Once, while attached. It is called as the program makes or ends a context, or loads a module. */
void subscriber_listen(resource_listener to_call);

/* Whether launches are expected to get records. Any thread. */
bool subscriber_is_tracing(void);

/* Any thread. That flush then gives up the records of running work, to get all the others. */
void subscriber_force_next_flush(void);

/* Whether GPU work is wanted but CUPTI does not trace it, which leaves it to the hooks. Any thread.
 */
bool subscriber_wants_events(void);

/* Records the GPU work that has finished. */
void subscriber_flush(void);

/* At exit: records what is left. CUPTI is never called again. */
void subscriber_stop(void);

/* The program wants CUPTI, so a later subscriber_start leaves it alone. Any thread. True once. */
bool subscriber_yield(void);

/* Stops, so that the program can use this copy of CUPTI. It stays attached: see library.h. */
void subscriber_step_aside(void);
