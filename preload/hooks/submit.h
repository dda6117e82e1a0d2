/* Passing GPU work on to the driver, labelled for the collector. Any thread, inside a hook. */
#pragma once

#include "collector/recording/thread.h"
#include "preload/driver/call.h"
#include "preload/hooks/sampled_work.h"

/* Whether launches get records, from CUPTI or from the hooks. */
bool submit_is_recorded(void);

/* Work that starts now. It is hidden if it goes into a graph or is outside the window. */
void submit_origin(struct origin *origin, CUstream stream);

/* After submit_origin, for a kernel: gives it to the library's call in progress. */
void submit_take_product(struct origin *origin, CUstream stream);

/* `origin` and `work` may be NULL. The thread's own origin spares a copy. */
CUresult submit(struct hooked_call *call, const struct origin *origin,
                const struct submitted *work);
