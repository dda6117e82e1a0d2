#pragma once

#include <stdbool.h>
#include <string.h>

/* NULL has none. */
static inline bool has_prefix(const char *text, const char *prefix)
{
    return text && strncmp(text, prefix, strlen(prefix)) == 0;
}
