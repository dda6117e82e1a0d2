/* A second reading of a trace, for what can only be picked out once the whole run is known. */
#pragma once

#include "report/runs/profile.h"

/* Runs no analysis. Returns NULL, with a complaint, if the trace is gone. */
struct replay *revisit_open(const struct profile *profile, struct listener listener);

/* Whether one of the profile's steps begins with this event of a second reading. */
bool revisit_begins_step(struct profile *profile, const struct event *event);
