#pragma once

#include <stdbool.h>
#include <string.h>

/* NULL has no prefix, and no part. */
static inline bool has_prefix(const char *text, const char *prefix)
{
    return text && strncmp(text, prefix, strlen(prefix)) == 0;
}

static inline bool has_part(const char *text, const char *part)
{
    return text && strstr(text, part);
}
