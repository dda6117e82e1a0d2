/* Files that silence known findings. Each line is `RULE PATTERN`; docs/findings.md has the form. */
#pragma once

#include "report/rules/verdict.h"

struct suppression {
    const char *rule, *pattern;
};

struct suppressions {
    struct arena arena;
    VEC(struct suppression) list;
};

/* Complains and returns false at the first bad line. */
bool suppressions_read(struct suppressions *suppressions, const char *path);
void suppressions_apply(const struct suppressions *suppressions, struct verdict *verdict);
