/* Tries whether a folder can hold a trace, in the way that a profiled process uses it. */
#pragma once

#include "report/util/arena.h"

#include <stdbool.h>

/* Returns NULL, or the problem. The folder need not exist yet, and nothing stays behind. */
const char *trial_trace_write(struct arena *arena, const char *folder, bool *is_mapped);
