/*
 * Each thread's pushed NVTX ranges, nested into scopes. Any thread. Ranges may open before the
 * first CUDA call: those still open then are recorded from their true start.
 */
#pragma once

#include <stdint.h>

/* `domain` is NULL or a string that lives for ever; each domain nests by itself. */
void ranges_push(const char *domain, const char *name);
void ranges_pop(const char *domain);

/* The id of the calling thread's innermost open range, or 0. */
uint32_t ranges_current_scope(void);

/* Once, when the recorder has opened. */
void ranges_catch_up(void);
