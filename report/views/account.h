/* The account in a few lines, which the text and the page share. */
#pragma once

#include "report/runs/job.h"
#include "report/views/account_line.h"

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

/* What a job's report adds to the account's title, and to a finding's evidence. */
const char *account_whose(struct arena *arena, const struct job *job);
const char *account_finding_whose(struct arena *arena, const struct merged_finding *merged);
