/*
 * Keeps cuprof's own waits and frees away from the program's stream captures and launches.
 * Any thread.
 */
#pragma once

#include <cuda.h>
#include <stdbool.h>
#include <stdint.h>

/* A capture is counted from before the driver opens it until the driver has closed it. */
void interlock_capture_begins(void);
void interlock_capture_ended(void);
bool interlock_capture_is_open(void);

/* Whether work put into this stream would go into a graph instead of running. */
bool interlock_is_capturing(CUstream stream);

/* Around a device-wide wait, which would ruin a capture. False means do not wait. */
bool interlock_enter_wait(void);
void interlock_leave_wait(void);

/* Around a call that gives the GPU work, or that makes or ends a context. */
void interlock_enter_submit(void);
void interlock_leave_submit(void);

/* Changes whenever a thread enters or leaves either. */
uint64_t interlock_traffic(void);

/* For a thread that has left a hook without returning from it. */
void interlock_leave_all(void);

/*
 * Holds new work back, each piece for at most `hold_ns`, and counts as a wait. False if a capture
 * is open, or if after `patience_ns` work is still being submitted or another thread has it closed.
 */
bool interlock_close(uint64_t patience_ns, uint64_t hold_ns);

/* While it is closed: false once some work has waited `hold_ns` and gone through. */
bool interlock_has_held(void);
void interlock_open(void);
