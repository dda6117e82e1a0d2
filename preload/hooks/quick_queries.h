/*
 * Libraries ask the same few things about a kernel or device before each launch. Without CUPTI, a
 * query that has been quick once passes its hook by, since only a slow one would be recorded.
 * Any thread.
 */
#pragma once

#include "preload/driver/call.h"

/* Before any hook. `subjects` is the entry's own number, as a constant. */
bool quick_queries_has(const struct entry_point *entry, unsigned subjects, word first, word second,
                       word third);

/* Inside the hook, after the driver has answered. */
void quick_queries_note(const struct hooked_call *call, CUresult result, uint64_t duration_ns);

/* A kernel's handle may now mean one that is not loaded yet. */
void quick_queries_forget(void);
