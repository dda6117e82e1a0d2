/* Whether a kernel's arithmetic on doubles has to do with doubles in memory. Any thread. */
#pragma once

#include "report/code/functions.h"

/*
 * Sets the mark of each instruction that computes on a double which came from memory, or that
 * stores a double which was computed. The tables of the maths library do not count as memory.
 */
void doubles_mark_data(const struct gpu_function *function, bool *marks);
