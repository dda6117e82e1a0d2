/* Why a run with no finding is not yet sound. Only time that is explained and judged can be. */
#pragma once

#include "report/analyses/model.h"

/* As the end of a sentence, or NULL if there is none. */
const char *doubts_of(struct arena *arena, const struct model *model);

/* What in a kernel's code is often a mistake, as "converts between...". NULL if nothing is. */
const char *doubts_of_kernel(const struct model *model, const struct kernel *kernel);
