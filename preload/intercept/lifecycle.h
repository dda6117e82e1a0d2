/* When cuprof starts and stops inside a process: the first cuInit, fork, exec and exit. */
#pragma once

#include "preload/driver/call.h"

#include <stdatomic.h>
#include <stdbool.h>

extern atomic_bool lifecycle_active;

/* While this is false, every hook passes its call straight through. Any thread. */
static inline bool lifecycle_is_active(void)
{
    return atomic_load_explicit(&lifecycle_active, memory_order_acquire);
}

/* Stands in for cuInit. */
CUresult lifecycle_start(struct hooked_call *call);

/* Whether this process has a trace. A child of vfork has only its parent's memory. */
bool lifecycle_is_owner(void);

/* In the owner. They do not allocate, and wait only with a limit. */
void lifecycle_before_exec(void);
void lifecycle_after_failed_exec(void);
