/*
 * Adds up each kernel's time, and stores its code as soon as it has a share of all that matters.
 * A kill therefore loses little, and the many short kernels of a framework cost only the count.
 */
#pragma once

#include <stdint.h>

/* Says whose shape this is. It is cheap to repeat. Any thread. */
void leading_kernels_describe(uint32_t shape, const char *symbol, uint32_t registers);

/* May take milliseconds, so not on a thread of the program's. */
void leading_kernels_count(uint32_t shape, uint64_t duration);
