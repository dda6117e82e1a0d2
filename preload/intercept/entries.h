/* The table of intercepted entry points. Any thread. */
#pragma once

#include "preload/driver/call.h"

struct entry_point *entries_find(const char *name);

/* Fills in `next` and `direct`. Returns false if no loaded library has this entry point. */
bool entries_resolve(struct entry_point *entry);
