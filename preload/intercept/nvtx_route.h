/*
 * How NVTX finds cuprof. Its first call in each library opens the file that NVTX_INJECTION64_PATH
 * names, and looks up a function there. Both are answered without the loader, whose lock the same
 * program would not take alone: a constructor may hold it while it waits for this thread, and a
 * signal handler that calls exit needs it. Any thread, even before constructors have run.
 */
#pragma once

#include "common/arch/abi.h"

#include <stdbool.h>

/* Sets the variable, unless the user has. On the first thread, as the library loads. */
void nvtx_route_prepare(void);

/* What dlopen or dlsym must become for these arguments, or NULL if the call is not NVTX's. */
dlopen_function nvtx_route_opener(const char *path, int mode);
dlsym_function nvtx_route_finder(const void *handle, const char *name);

/* Closing this handle changes nothing, since the library stays loaded. */
bool nvtx_route_is_handle(const void *handle);
