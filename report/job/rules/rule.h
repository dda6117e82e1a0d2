/*
 * A job's rule reads the job's finished analyses and holds its own thresholds. It is one file here
 * and one JOB_RULE row in report/rules/rules.def. It is applied if at least two processes gave the
 * GPU work, and each of them has what the row needs.
 */
#pragma once

#include "report/job/model.h"

typedef void job_rule(struct verdict *verdict, const struct job *job);

#define RULE(...)
#define JOB_RULE(id, ...) job_rule id##_rule;
#include "report/rules/rules.def"
#undef JOB_RULE
#undef RULE

/* Whether it is this share of the rank's steps, however long the set-up before them was. */
static inline bool job_rule_matters(const struct rank *rank, uint64_t saving_ns, unsigned percent)
{
    uint64_t loop_ns = since(rank->loop_from_unix_ns, rank->loop_to_unix_ns);
    uint64_t whole_ns = rank->steps.count ? smaller(loop_ns, rank->active_ns) : rank->active_ns;
    uint64_t least_ns = larger(5 * NS_PER_MS, smaller(rank->active_ns / 100, NOTICEABLE_NS));

    return saving_ns >= larger(least_ns, scaled(whole_ns, percent, 100));
}

#define SAY(...) arena_format(verdict->arena, __VA_ARGS__)
