/* What a late rank does that the others do not. */
#pragma once

#include "report/job/rules/rule.h"

enum late_cause {
    LATE_UNKNOWN,
    LATE_ON_HOST,
    LATE_BY_OWN_KERNEL,  /* from a line that the others hardly run */
    LATE_BY_MORE_WORK,   /* the same kernel, with more launches or threads */
    LATE_BY_CLOCK,       /* the same work, on a GPU whose clock was lowered */
    LATE_BY_SLOWER_WORK, /* the same work, for no reason that is known */
};

struct late_work {
    enum late_cause cause;
    const struct rank_place *place; /* where it loses most; NULL if the cause is unknown */
    struct place_sum others;        /* there */
    uint64_t own_kernel_ns;         /* at all lines that the others hardly run */
};

struct late_work late_work_find(const struct job *job, const struct rank *rank);

/* A clause for the evidence, or NULL. */
const char *late_work_words(struct verdict *verdict, const struct rank *rank,
                            const struct late_work *work);
