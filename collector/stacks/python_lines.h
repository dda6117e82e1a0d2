/*
 * Reads CPython's tables of line numbers. The interpreter's own function would do for the calling
 * thread, but another thread's code can be freed while it is being read.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* The line of the bytecode at byte `offset`, in Python 3.`minor`; or 0 if it has none. */
int python_line_at(int minor, const uint8_t *table, size_t size, int first_line, int offset);
