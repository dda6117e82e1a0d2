/* The account in a few lines, which the text and the page share. */
#pragma once

#include "report/runs/profile.h"

struct account_line {
    uint64_t ns;
    const char *label, *words;
    const struct stack *stack; /* may be NULL */
};

struct account_lines {
    VEC(struct account_line) list; /* largest first, and then the rest; empty with no GPU times */
    const char *kernel_hint;       /* may be NULL */
};

struct account_lines account_lines_of(struct arena *arena, const struct model *model);

/* What to say when there is no finding. */
const char *account_all_clear(struct arena *arena, const struct model *model);
