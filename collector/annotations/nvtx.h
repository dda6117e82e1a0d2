/*
 * What NVTX's core and its extensions both call. Any thread. `domain` is NULL or a handle that
 * nvtx.c gave out, and `name` may be NULL.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

bool nvtx_is_wanted(void);

/* These return what they do with no tool attached, since programs may print it. */
int nvtx_push(const char *domain, const char *name);
int nvtx_pop(const char *domain);

uint64_t nvtx_start(const char *domain, const char *name);
void nvtx_end(const char *domain, uint64_t token);
void nvtx_mark(const char *domain, const char *name);
