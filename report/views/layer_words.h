/* Says which of a model's layers some kernels worked for. */
#pragma once

#include "report/analyses/model.h"

/* Such as "Linear: layers.*.mlp 38%, lm_head 17%". NULL if they were mostly no model's. */
const char *layer_words(struct arena *arena, const struct model *model,
                        const struct judged_time *time, uint64_t whole_ns);
