/* Runs every rule on one process. */
#pragma once

#include "report/rules/verdict.h"

struct rule_tallies {
    void *of_rule[RULE_COUNT];
};

void rules_begin(struct rule_tallies *tallies, struct arena *arena);
void rules_observe(struct rule_tallies *tallies, const struct model *model,
                   const struct event *event);
void rules_carry(struct rule_tallies *tallies, struct model *model, struct carry *carry);
void rules_apply(const struct rule_tallies *tallies, const struct model *model,
                 struct verdict *verdict);

/* NULL if the silence of this rule on this process means that all is well; else why it does not. */
const char *rules_why_blind(const char *name, const struct model *model);
