/* The environment variables that shape the simulation. README.md lists them. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

static inline uint64_t switch_number(const char *name, uint64_t otherwise)
{
    const char *text = getenv(name);

    return text && *text ? strtoull(text, NULL, 10) : otherwise;
}

static inline bool switch_refuses(const char *what)
{
    const char *list = getenv("SIM_REFUSE");

    return list && strstr(list, what);
}
