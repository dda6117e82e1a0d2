/* What to say when there is no finding. */
#pragma once

#include "report/runs/job.h"

struct all_clear {
    const char *words;
    bool is_clean;
};

struct all_clear all_clear_of_process(struct arena *arena, const struct model *model);
struct all_clear all_clear_of_job(struct arena *arena, const struct job *job);
