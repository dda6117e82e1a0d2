/*
 * A rule's advice, in the terms of the framework that the line uses. Each returns `otherwise` if
 * there is nothing particular to say. `kind` is "", unless the rule's findings are of several
 * kinds: such a rule asks for itself.
 */
#pragma once

#include "report/replay/lines.h"
#include "report/rules/rows.h"

/* `line` may be NULL. */
const char *advice_for_kind(enum rule_id rule, const char *kind, const struct line *line,
                            const char *otherwise);

/* Also by the part of the framework that was at work. `stack` may be NULL. */
const char *advice_for_stack(enum rule_id rule, const char *kind, const struct stack *stack,
                             const char *otherwise);
