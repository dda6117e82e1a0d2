/* The words that reports use for a trace's numbers. */
#pragma once

#include "common/trace/values.h"

extern const char *const api_names[API_COUNT];
extern const char *const memory_names[MEMORY_KINDS];
extern const char *const direction_names[DIRECTIONS];
extern const char *const host_memory_names[HOST_MEMORIES];
extern const char *const uvm_names[UVM_KINDS];
extern const char *const cause_names[UVM_CAUSES];
extern const char *const span_names[SPAN_KINDS];
