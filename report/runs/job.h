/*
 * The job that a run's processes make up. A large run's profiles are not in memory: its ranks are
 * merged from their summaries, and a view has a rank's trace read when it wants more of it.
 */
#pragma once

#include "report/job/stages.h"
#include "report/runs/run.h"

/* End it with job_free, before the run is closed. */
void job_build(struct job *job, struct run *run);

/* Builds the job for the run's visitor alone, unless that has already seen one. */
void job_visit(struct run *run);

/* With what the job has learned about it. NULL, after a complaint, if its trace has gone. */
struct profile *job_profile(const struct job *job, struct rank *rank);

/* Gives the memory back, unless that profile was held before job_profile was called. */
void job_release_profile(const struct job *job, struct rank *rank);

/* The one process to show in the job's place, if only one has worked or there is only one. */
struct profile *job_lone_profile(const struct job *job);

/* Where to look for the source lines of a rank's stacks. */
const struct replay *job_replay_near(const struct job *job, const struct rank *rank);
