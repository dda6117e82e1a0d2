/* A rule's advice, in the terms of the framework that the line uses. */
#pragma once

#include "report/replay/lines.h"
#include "report/rules/rows.h"

/* Returns `otherwise` if there is nothing particular to say. `line` may be NULL. */
const char *advice_in_framework(enum rule_id rule, const struct line *line, const char *otherwise);

/* The same, for a rule whose findings are of several kinds. Such a rule asks for itself. */
const char *advice_for_kind(enum rule_id rule, const char *kind, const struct line *line,
                            const char *otherwise);
