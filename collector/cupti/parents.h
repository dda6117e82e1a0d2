/*
 * The kernels that can launch kernels or graphs from the GPU. CUPTI gives no record of such work,
 * so its parents are found in their code, as it is loaded. Any thread.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Takes any bytes, and ignores what is not a cubin. */
void parents_find_in(const void *cubin, size_t size);

bool parents_include(const char *kernel);
bool parents_exist(void);
