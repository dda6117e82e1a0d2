/* What one process did: its replay, and every analysis of it. Rules and tables only read it. */
#pragma once

#define ANALYSIS(name, state, member)
#define READS(pointer, target)
#include "report/analyses/analyses.def"

struct model {
    struct replay *replay;
    VEC(const char *)
    uncarried; /* analyses and rules that cover only the events after the digest */
#define ANALYSIS(name, state, member) struct state member;
#define READS(pointer, target)
#include "report/analyses/analyses.def"
};

/* `chart_buckets` is 0 for the default. */
void model_init(struct model *model, struct replay *replay, size_t chart_buckets);

/* These pass the call on to each analysis. */
void model_advance(struct model *model, uint64_t time);
void model_observe(struct model *model, const struct event *event);
void model_carry(struct model *model, struct carry *carry, bool has_totals);
void model_finish(struct model *model);
void model_release(struct model *model);

/* Until the first CUDA call, unless that was the program's own work, and then CUDA's start-up. */
uint64_t model_startup_ns(const struct model *model);

/* The time that a saving is measured against: the main loop's, or else all after start-up. */
uint64_t model_active_ns(const struct model *model);
bool model_uses_device(const struct model *model, uint64_t ordinal);
