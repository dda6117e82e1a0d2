/* What rules.def declares of each rule, of a process or of a job. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum rule_id {
#define RULE(id, ...) id##_rule_id,
#define JOB_RULE RULE
#include "report/rules/rules.def"
#undef JOB_RULE
#undef RULE
    RULE_COUNT
};

_Static_assert(RULE_COUNT <= 64, "a set of rules is one word");

/* A set of rules. */
#define RULE_BIT(id) (UINT64_C(1) << id##_rule_id)

struct rule_row {
    const char *name;
    enum rule_id id;
    bool is_of_job;

    /* Sets of enum need. Without all of `needs` the rule is not applied. Without `partly_needs` its
     * findings stand, but it may miss some. Either way a gate on it does not pass. */
    unsigned needs, partly_needs;

    /* The earlier rules whose findings can explain the same waste, with a better fix. */
    uint64_t gives_way_to;
};

extern const struct rule_row rule_rows[RULE_COUNT];

/* NULL if no rule has that name. */
const struct rule_row *rows_find(const char *name);
