/*
 * NVTX marks and names of threads. Any thread. Those given before the first CUDA call wait in
 * memory until the trace opens.
 */
#pragma once

#include <stdint.h>

/* `domain` may be NULL. */
void labels_mark(const char *domain, const char *name, uint32_t scope);
void labels_name_thread(uint32_t thread, const char *name);

/* When the recorder has opened. */
void labels_catch_up(void);
