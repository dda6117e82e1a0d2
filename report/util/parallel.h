/* Shares numbered tasks among the processors. */
#pragma once

#include <stddef.h>

/* Calls `task` once for each index below `count`, on any thread, and returns when all have. */
void parallel_each(size_t count, void (*task)(void *context, size_t index), void *context);
