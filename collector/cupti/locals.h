/*
 * Each kernel's local memory. CUPTI's records give 0 for it, and a graph's kernels have no launch
 * at which to ask the driver, so it is read from their code as that is loaded. Any thread.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* Takes any bytes, and ignores what is not a cubin. */
void locals_find_in(const void *cubin, size_t size);

/* Bytes for each thread. Of kernels that share both name and registers, the least is given. */
uint32_t locals_of(const char *kernel, uint32_t registers);
