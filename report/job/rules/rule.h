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

#define SAY(...) arena_format(verdict->arena, __VA_ARGS__)
