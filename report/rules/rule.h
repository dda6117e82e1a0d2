/*
 * A rule reads the finished analyses and holds its own thresholds. It is one file here and one row
 * in rules.def, which says what it needs and to which rules it gives way. docs/findings.md explains
 * each estimate.
 */
#pragma once

#include "report/rules/verdict.h"

struct rule {
    /* `tally` is what `observe` has counted. */
    void (*apply)(struct verdict *verdict, const struct model *model, const void *tally);

    /* May stand in for `apply` when the run lacks what the rule needs. */
    void (*hint)(struct verdict *verdict, const struct model *model, const void *tally);

    /*
     * Only for a rule that counts single events against its thresholds, which no analysis could
     * keep in fixed memory. It sees these types after the analyses have, with a tally that starts
     * as zeros.
     */
    event_set types;
    void (*observe)(void *tally, const struct model *model, const struct event *event);
    size_t tally_size;

    /* Describes the tally for --keep. Without it, the rule cannot judge a run that has a digest. */
    void (*carry)(struct carry *carry, void *tally);
    unsigned measured; /* if not 0, a run which did not measure this has nothing to carry */
};

#define SAY(...) arena_format(&model->replay->arena, __VA_ARGS__)

/* A saving matters if it is a millisecond and this many percent of the time after start-up. */
uint64_t rule_least_saving(const struct model *model, unsigned percent);
bool rule_matters(const struct model *model, uint64_t saving_ns, unsigned percent);

/* For the GPU's own time: this share of the steps, however long the set-up before them was. */
uint64_t rule_least_gpu_saving(const struct model *model, unsigned percent);
bool rule_gpu_matters(const struct model *model, uint64_t saving_ns, unsigned percent);

/*
 * For a rule with NEED_IDLE_TIME. A killed or running process lacks its latest GPU records, and the
 * saving must also be far more than those could explain.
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

/* How long the whole GPU would be taken by this work, if other work could fill what it leaves free.
 */
uint64_t rule_packed_ns(const struct model *model, const struct gpu_work *work);

/* Whether this variable of the environment had this value when CUDA started. */
bool rule_variable_is(const struct model *model, const char *name, const char *value);
