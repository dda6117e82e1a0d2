/* A second reading of a trace, for what can only be picked out once the whole run is known. */
#pragma once

#include "report/runs/profile.h"

struct revisit {
    /* As for a listener, but given the second reading. `advance` may be NULL. */
    void (*advance)(void *context, const struct replay *reading, uint64_t time);
    void (*observe)(void *context, struct replay *reading, const struct event *event);
    void *context;
    void (*release)(void *context); /* before the reading is freed; may be NULL */
};

/*
 * Plays the events that the profile saw, with no analysis, and then advances to its end. Returns
 * false, with a complaint, if the trace is gone.
 */
bool revisit_play(const struct profile *profile, struct revisit revisit);
