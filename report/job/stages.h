/*
 * A job has the stages of a process: analyses take in the ranks' summaries one at a time, and then
 * rules read the finished analyses.
 */
#pragma once

#include "report/job/model.h"
#include "report/rules/suppress.h"

/* The job starts as zeros. Add the processes by rank, and then by start. */
void job_add(struct job *job, const struct rank_summary *summary);

/* Works out the totals, remarks and findings. */
void job_finish(struct job *job, const struct suppressions *suppressions);
void job_free(struct job *job);
