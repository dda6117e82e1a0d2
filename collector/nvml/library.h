/* NVML, which comes with the driver. cuprof opens it at run time. One thread. */
#pragma once

#include "collector/nvml/declarations.h"

#include <stdbool.h>

struct nvml {
    const char *(*ErrorString)(nvml_result result);
/* NOLINTNEXTLINE(bugprone-macro-parentheses): these are parts of a declaration. */
#define X(name, parameters) nvml_result(*name) parameters;
    NVML_FUNCTIONS(X)
#undef X
};

extern struct nvml nvml;

/* Loads and starts it, or writes a note that says why not. It is never shut down. */
bool nvml_open(void);
