/* Lines for the report that say what is missing from the trace, and why. Any thread. */
#pragma once

#include "common/trace/values.h"

__attribute__((format(printf, 2, 3))) void note_write(enum note_kind kind, const char *format, ...);
