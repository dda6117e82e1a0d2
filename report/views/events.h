/* An event in words and plain fields, for `cuprof events` and the timeline exports. */
#pragma once

#include "report/runs/profile.h"

/* What a kernel, copy, call or migration is called. NULL for other events. */
const char *event_name(struct profile *profile, const struct record *event);

/* Whether the profile's cut takes this event in. */
bool event_is_counted(const struct profile *profile, const struct record *event);

/* A profile_observer that prints one line to the FILE that is its context. */
void event_print(void *out, struct profile *profile, const struct record *event,
                 const struct allocation *allocation);
