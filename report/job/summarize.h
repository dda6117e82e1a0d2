/* Reduces a process to what its job needs of it. */
#pragma once

#include "report/job/rank.h"

/* Only who it is and what it lacks, which is known before the model has finished. */
struct rank_summary rank_identify(const struct model *model);

/* The lists are put in `arena`. */
struct rank_summary rank_summarize(struct arena *arena, const struct model *model,
                                   const struct verdict *verdict);

/* The ordinals of the GPUs that a process used, or with `by_name` their kinds. NULL if none. */
const char *rank_devices(const struct model *model, bool by_name);
