/* Findings. A rule is one file and one row in rules.c; docs/findings.md explains each estimate. */
#pragma once

#include "report/model/model.h"

struct rule {
    const char *name;
    void (*apply)(struct model *model);
    enum trace_measured needs; /* besides allocations */
    bool needs_deep;
};

/* Ends with a row of zeros. */
extern const struct rule rule_table[];

/* Fills in the model's findings, the most valuable first. */
void rules_apply(struct model *model);
bool rules_has(const char *name);

/* For qsort over findings. */
int rules_compare(const void *left, const void *right);

/* For the rules themselves. */

enum { URGENT = 1, FATAL = 2, MINOR = -1 };

/* Whether a saving is at least a millisecond and this many percent of the time after start-up. */
bool rules_matters(const struct model *model, uint64_t saving_ns, unsigned percent);

/* A second finding for the same rule and line is folded into the first. */
void rules_add(struct model *model, struct finding finding);
bool rules_found(const struct model *model, const char *rule, const struct line *line);

/* Whether the user's own code decides when this site's blocks come and go. */
bool rules_user_owns(const struct site *site);

#define SAY(...) arena_format(&model->arena, __VA_ARGS__)

void rule_out_of_memory(struct model *model);
void rule_regrow(struct model *model);
void rule_allocation_in_loop(struct model *model);
void rule_growth(struct model *model);
void rule_leak(struct model *model);
void rule_late_free(struct model *model);
void rule_ping_pong(struct model *model);
void rule_fault_storm(struct model *model);
void rule_repeated_upload(struct model *model);
void rule_needless_download(struct model *model);
void rule_pageable_copy(struct model *model);
void rule_small_copies(struct model *model);
void rule_host_wait(struct model *model);
void rule_launch_bound(struct model *model);
void rule_slow_start(struct model *model);
