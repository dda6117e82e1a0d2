/* The life of the collector in one process, from the first CUDA call to the end. */
#pragma once

#include "common/trace/records.h"

/* When the library is loaded. A process that may go on to use CUDA is sampled from this early. */
void collector_prepare(void);

/* Before cuInit: opens the trace and loads the unwinder. False means stay out of the way. */
bool collector_open(bool simulated);

/* After cuInit has succeeded. */
void collector_start(int driver_version);

/* Before the program gets managed memory. Any thread. */
void collector_expect_managed(bool is_capturing);

/* Any thread. Waits, with a limit, until everything finished so far is in the trace. */
void collector_flush(void);

/* Gives up the records of running work, to get all the others. It stops nothing. */
void collector_before_exec(void);

/*
 * At exit, while CUDA still works. Allocations are recorded until collector_finish. Neither
 * allocates, since a signal handler that calls exit may have interrupted malloc.
 */
void collector_stop(uint64_t patience_ns);
void collector_finish(int exit_status);

/* Before the first CUDA call, ends the threads that cuprof has by then. */
void collector_leave_one_thread(void);

void collector_before_fork(void);
void collector_after_fork(void);

/* Records a stretch of time that ends now. */
void collector_span(enum span_kind kind, uint64_t start, const char *name, uint64_t flags);
