/*
 * Adds up each kernel's time, and stores its code as soon as it has a share of all that matters.
 * A kill therefore loses little, and the many short kernels of a framework cost only the count.
 */
#pragma once

#include <stdint.h>

/* Says whose shape this is. It is cheap to repeat. Any thread. */
void leading_kernels_describe(uint32_t shape, const char *symbol, uint32_t registers);

/* For a kernel that was compiled with -G, and whose code cannot be had. Any thread. */
void leading_kernels_mark_debug(const char *symbol);

/* May take milliseconds, once for each kernel that matters. Any thread. */
void leading_kernels_count(uint32_t shape, uint64_t duration);
