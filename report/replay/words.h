/* The words that reports use for a trace's numbers. */
#pragma once

#include "common/trace/values.h"

#include <stdbool.h>

extern const char *const api_names[API_COUNT];
extern const char *const memory_names[MEMORY_KINDS];
extern const char *const limit_names[LIMIT_KINDS];
extern const char *const direction_names[DIRECTIONS];
extern const char *const host_memory_names[HOST_MEMORIES];
extern const char *const uvm_names[UVM_KINDS];
extern const char *const cause_names[UVM_CAUSES];
extern const char *const span_names[SPAN_KINDS];

/* Whether a call of this kind can hold the host until the GPU has caught up. */
static inline bool api_is_exchange(uint64_t api)
{
    return api == API_MPI || api == API_NCCL;
}

static inline bool api_can_wait(uint64_t api)
{
    return api >= API_MEMCPY && api <= API_POLL;
}

static inline bool api_only_waits(uint64_t api)
{
    return api >= API_DEVICE_SYNC && api <= API_POLL;
}
