/*
 * The environment variables that are known to slow a run. No other is recorded, since an environment
 * may hold secrets.
 */
#pragma once

/* Once, just before cuInit. The driver reads them there, and the program may have set them itself. */
void variables_record(void);
