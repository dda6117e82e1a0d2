/* Checks of cuprof's own data structures. Only debug and sanitized builds run them. */
#pragma once

#include <stdio.h>
#include <stdlib.h>

#ifndef CHECKS_INVARIANTS
#define CHECKS_INVARIANTS 0
#endif

static inline void invariant_failed(const char *file, int line, const char *condition)
{
    dprintf(2, "cuprof: %s:%d: not true: %s\n", file, line, condition);
    abort();
}

#define INVARIANT(condition)                                                                       \
    (!CHECKS_INVARIANTS || (condition) ? (void)0 : invariant_failed(__FILE__, __LINE__, #condition))
