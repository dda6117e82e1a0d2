#include "report/util/pasted.h"

#include <stdlib.h>
#include <utf8proc.h>

char *pasted_as_typed(struct arena *arena, const char *text)
{
    utf8proc_uint8_t *plain = NULL;

    utf8proc_map((const utf8proc_uint8_t *)text, 0, &plain,
                 UTF8PROC_NULLTERM | UTF8PROC_COMPAT | UTF8PROC_COMPOSE | UTF8PROC_IGNORE |
                     UTF8PROC_LUMP);

    char *copy = arena_format(arena, "%s", plain ? (const char *)plain : text);

    free(plain);
    return copy;
}

bool pasted_is_utf8(const char *text)
{
    return utf8proc_decompose((const utf8proc_uint8_t *)text, 0, NULL, 0, UTF8PROC_NULLTERM) >= 0;
}
