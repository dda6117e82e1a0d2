/*
 * The environment variables that are known to slow a run. No other is recorded, since an
 * environment may hold secrets. The program may set them itself, so they are read when the driver
 * reads them.
 */
#pragma once

/* Once, just before cuInit. */
void variables_record(void);

/* At each new context, from any thread. The first records again those that can still take effect.
 */
void variables_record_late(void);
