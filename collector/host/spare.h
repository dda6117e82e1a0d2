/* Whether the sampler's thread can run without taking a core from anyone. For that thread. */
#pragma once

#include <stdbool.h>

bool spare_core_exists(void);
