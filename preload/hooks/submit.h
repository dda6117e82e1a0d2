/* Passing GPU work on to the driver, labelled for the collector. Any thread, inside a hook. */
#pragma once

#include "collector/recording/thread.h"
#include "preload/driver/call.h"
#include "preload/hooks/sampled_work.h"

/* Whether launches get records, from CUPTI or from the hooks. */
bool submit_is_recorded(void);

/* Work that starts now. It is hidden if it goes into a graph or is outside the window. */
struct origin submit_origin(CUstream stream);

/* `origin` may be the thread's own, which spares a copy. `kernel` is NULL for other work. */
CUresult submit(struct hooked_call *call, const struct origin *origin,
                struct kernel_launch *kernel);
