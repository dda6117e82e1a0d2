/*
 * A line in a helper is reached by many stacks. This weighs them, so that a finding or a row can
 * show the one that it is mostly about.
 */
#pragma once

#include "report/replay/lines.h"

struct weighed_stack {
    const struct stack *stack;
    uint64_t weight;
};

struct line_callers {
    VEC(struct weighed_stack *) stacks;
};

struct callers {
    SIDE_TABLE(struct weighed_stack) by_stack;
    SIDE_TABLE(struct line_callers) by_line;
};

struct heaviest {
    const struct stack *stack;
    const char *label; /* the line's, with its main caller if it has several */
};

void callers_add(struct callers *callers, struct arena *arena, const struct stack *stack,
                 uint64_t weight);

/* Goes out from the line by the heaviest caller each time. With no weights, the line's own stack.
 */
struct heaviest callers_heaviest(const struct callers *callers, struct arena *arena,
                                 const struct line *line);

void callers_carry(struct carry *carry, size_t field, struct callers *callers);
