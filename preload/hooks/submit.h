/* Passing GPU work on to the driver, labelled for the collector. Any thread, inside a hook. */
#pragma once

#include "collector/recording/thread.h"
#include "preload/driver/call.h"

/* Work that starts now. It is hidden if it goes into a graph or is outside the window. */
struct origin submit_origin(CUstream stream);

/* `function` is the kernel being launched, if it is one. */
CUresult submit(struct call *call, const struct origin *origin, const void *function);

/* Around GPU work of cuprof's own, which is kept out of the trace. */
void submit_hidden_begin(void);
void submit_hidden_end(void);
