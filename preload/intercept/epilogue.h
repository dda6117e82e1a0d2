/* The report at the end of a run under plain LD_PRELOAD. */
#pragma once

/* Runs the report tool on this process's trace and waits for it, unless someone else will. */
void epilogue_print(void);
