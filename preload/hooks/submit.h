/* Passing GPU work on to the driver, labelled for the collector. Any thread, inside a hook. */
#pragma once

#include "collector/recording/thread.h"
#include "preload/driver/call.h"

/* Whether launches get records, from CUPTI or from the hooks. */
bool submit_is_recorded(void);

/* Work that starts now. It is hidden if it goes into a graph or is outside the window. */
struct origin submit_origin(CUstream stream);

/* `function` is the kernel being launched, if it is one. */
CUresult submit(struct hooked_call *call, const struct origin *origin, const void *function);
