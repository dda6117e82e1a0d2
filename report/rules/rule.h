/*
 * A rule reads the finished analyses and holds its own thresholds. It is one file here and one row
 * in rules.def; docs/findings.md explains each estimate.
 */
#pragma once

#include "report/rules/verdict.h"

struct rule {
    const char *name;

    /* `tally` is what `observe` has counted. */
    void (*apply)(struct verdict *verdict, const struct model *model, const void *tally);

    /*
     * NULL if this run lets the rule judge; else why not, to follow the process's name. The rule is
     * then not applied, the report says so, and a gate on it does not pass. May be NULL.
     */
    const char *(*can_judge)(const struct model *model);

    /* May stand in for `apply` when the rule cannot judge. */
    void (*hint)(struct verdict *verdict, const struct model *model, const void *tally);

    /*
     * Only for a rule that counts single events against its thresholds, which no analysis could
     * keep in fixed memory. It sees these types after the analyses have, with a tally that starts
     * as zeros.
     */
    uint64_t types;
    void (*observe)(void *tally, const struct model *model, const struct event *event);
    size_t tally_size;

    /* Describes the tally for --keep. Without it, the rule cannot judge a run that has a digest. */
    void (*carry)(struct carry *carry, void *tally);
};

#define SAY(...) arena_format(&model->replay->arena, __VA_ARGS__)

/* A saving matters if it is a millisecond and this many percent of the time after start-up. */
uint64_t rule_least_saving(const struct model *model, unsigned percent);
bool rule_matters(const struct model *model, uint64_t saving_ns, unsigned percent);

/*
 * For a rule that needs all GPU records, and so takes their absence as idle time. A killed or
 * running process lacks its latest, and the saving must also be far more than those could explain.
 */
bool rule_idle_matters(const struct model *model, uint64_t saving_ns, unsigned percent);

static inline struct heaviest rule_heaviest(const struct model *model,
                                            const struct callers *callers, const struct line *line)
{
    return callers_heaviest(callers, &model->replay->arena, line);
}

/* Whether the user's own code decides when this site's blocks come and go. */
bool rule_user_owns(const struct site *site);

/* What this share of a line's copies costs: their time on the GPU, and the GPU's idle time there.
 */
uint64_t rule_copy_cost(const struct model *model, const struct line *line,
                        enum direction direction, uint64_t bytes);

/* Each of these can serve as a `can_judge`. */
const char *rule_needs_calls(const struct model *model);
const char *rule_needs_uvm(const struct model *model);
const char *rule_needs_gpu(const struct model *model);
const char *rule_needs_all_gpu_records(const struct model *model);
const char *rule_needs_all_calls(const struct model *model);
const char *rule_needs_deep(const struct model *model);
const char *rule_needs_whole_trace(const struct model *model);

/* For a rule that takes the lack of a free as evidence. */
const char *rule_needs_all_frees(const struct model *model);
