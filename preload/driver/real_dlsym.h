/* The dlsym below the one that cuprof exports. Any thread, even before constructors have run. */
#pragma once

#include "common/arch/abi.h"

/* Sanitizer runtimes call dlsym before their own memory is ready. */
#define RUNS_EARLY __attribute__((no_sanitize("address", "thread", "undefined")))

dlsym_function real_dlsym_function(void);

/* Calls it on cuprof's behalf, so RTLD_NEXT means the libraries after this one. */
void *real_dlsym(void *handle, const char *name);
