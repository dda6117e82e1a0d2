/*
 * Keeps the pool's own waits and frees away from the program's stream captures and launches.
 * Any thread.
 */
#pragma once

#include <cuda.h>
#include <stdbool.h>

/* A capture is counted from before the driver opens it until the driver has closed it. */
void gate_capture_begins(void);
void gate_capture_ended(void);
bool gate_capture_is_open(void);

/* Whether work put into this stream would go into a graph instead of running. */
bool gate_is_capturing(CUstream stream);

/* Around a device-wide wait, which would ruin a capture. False means do not wait. */
bool gate_enter_wait(void);
void gate_leave_wait(void);

/* Around a call that gives the GPU work. */
void gate_enter_submit(void);
void gate_leave_submit(void);

/* Holds new work back for a moment. False if some is being submitted or captured. */
bool gate_close(void);
void gate_open(void);
