/* The report at the end of a run under plain LD_PRELOAD. */
#pragma once

/* Before the trace opens: does the part that needs malloc. */
void epilogue_prepare(void);

/*
 * Runs the report tool on this process's trace and waits for it, unless someone else will. It does
 * not allocate, since a signal handler that calls exit may have interrupted malloc.
 */
void epilogue_print(void);
