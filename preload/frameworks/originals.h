/* Finds a framework's own functions. Any thread. */
#pragma once

#include <stdbool.h>

/* The function that one of cuprof's stands in for, or NULL. It leaves errno alone. */
void *originals_find(const char *name, const void *caller);

/* Fills in the pointer at `function`, and says whether the library has that name. */
bool originals_bind(void *library, void *function, const char *name);
