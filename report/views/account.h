/* The account in a few lines, which the text and the page share. */
#pragma once

#include "report/runs/job.h"

struct account_line {
    uint64_t ns;
    const char *kind; /* as account_kind gives it */
    const char *label, *words;
    const struct stack *stack; /* may be NULL */
};

/* Of one step if there are steady ones, and else of the run. */
struct account_lines {
    const char *title;
    uint64_t whole_ns;
    VEC(struct account_line) list; /* largest first, and then the rest; empty with no GPU times */
    const char *outside;           /* what came before and after the steps; may be NULL */
};

/* `whose` is added to the title. */
struct account_lines account_lines_of(struct arena *arena, const struct model *model,
                                      const char *whose);

/* Adds an item to a list with commas, which starts as "". */
const char *account_listed(struct arena *arena, const char *list, const char *item);

/* What a job's report adds to the account's title, and to a finding's evidence. */
const char *account_whose(struct arena *arena, const struct job *job);
const char *account_finding_whose(struct arena *arena, const struct merged_finding *merged);
