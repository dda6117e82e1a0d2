/* Weighted stacks, for flame graphs. The weights of one kind add up to the report's total. */
#pragma once

#include "report/analyses/model.h"

enum weight { BY_BYTES, BY_COUNT, BY_MIGRATION, BY_GPU_TIME, WEIGHTS };

/* Ends with NULL. */
extern const char *const weight_names[WEIGHTS + 1];

/* `frames` is outermost first. */
typedef void flame_visitor(void *context, const char *const *frames, size_t depth, uint64_t weight);

void flames_each(const struct model *model, enum weight weight, flame_visitor *visit,
                 void *context);
