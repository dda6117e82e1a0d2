/* Level 3: the lines that a kernel's time is blamed on, in plain words. */
#pragma once

#include "report/analyses/model.h"

#define LEAST_LISTED_SHARE 0.005

struct slow_line {
    const char *place;         /* "solver.cu:41", or with no line information "+0x2a0" */
    const struct frame *frame; /* NULL with no line information */
    const struct stack *stack;
    double share;      /* of the kernel's samples */
    const char *words; /* "waiting for loads, whose addresses come from data" */
};

struct slow_line slow_lines_describe(struct arena *arena, const struct model *model,
                                     const struct kernel_blame *blame,
                                     const struct blamed_line *line);

/* Fills in up to `most` of those worth showing, the slowest first, and returns how many. */
size_t slow_lines_of(struct arena *arena, const struct model *model, const struct kernel *kernel,
                     struct slow_line *lines, size_t most);

/* A clause on the kernel's threads that exit at once or diverge, or NULL if few are seen to. */
const char *slow_lines_threads(struct arena *arena, const struct model *model,
                               const struct kernel *kernel);
