/* One line of the account, as the text and the page word it. */
#pragma once

#include "report/replay/lines.h"

struct account_line {
    uint64_t ns;
    const char *kind; /* as account_kind gives it */
    const char *label, *words;
    const struct stack *stack; /* may be NULL */
};

/* Adds an item to a list with commas, which starts as "". */
static inline const char *account_listed(struct arena *arena, const char *list, const char *item)
{
    return arena_format(arena, "%s%s%s", list, *list ? ", " : "", item);
}
