/* Gives long-idle blocks back while the program is not freeing anything itself. */
#pragma once

#include <stdint.h>

/* After cache_open. */
void reaper_start(void);
void reaper_stop(uint64_t patience_ns);
