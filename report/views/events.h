/* An event in words and plain fields, for `cuprof events` and the timeline exports. */
#pragma once

#include "report/model/model.h"

/* What a kernel, copy, call or migration is called. NULL for other events. */
const char *event_name(struct model *model, const struct record *event);

/* Whether the model's cut takes this event in. */
bool event_is_counted(const struct model *model, const struct record *event);

/* A model_observer that prints one line to the FILE that is its context. */
void event_print(void *out, struct model *model, const struct record *event,
                 const struct block *block);
