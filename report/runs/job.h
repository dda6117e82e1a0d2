/* The job that a run's processes make up. */
#pragma once

#include "report/job/stages.h"
#include "report/runs/run.h"

/* End it with job_free. */
void job_build(struct job *job, struct run *run);

/* The ordinals of the GPUs that a process used, or with `by_name` their kinds. NULL if none. */
const char *job_devices(const struct model *model, bool by_name);
