/* The account in a few lines, which the text and the page share. */
#pragma once

#include "report/runs/job.h"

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
const char *account_job_all_clear(struct arena *arena, const struct job *job);

/* What a job's report adds to the account's title, and to a finding's evidence. */
const char *account_whose(struct arena *arena, const struct job *job);
const char *account_finding_whose(struct arena *arena, const struct merged_finding *merged);
