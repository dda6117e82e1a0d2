/* Keeps up with a run whose processes come and go. */
#pragma once

#include "report/runs/run.h"

struct follower {
    struct run *run;
    const struct run_options *wanted;
    profile_observer *observer; /* given to each profile; may be NULL */
    void *observer_context;
    struct map known, latest_in_path;
};

/* Reads what is new in these files and folders. Returns whether more may come. */
bool follow_update(struct follower *follower, char *const *paths, size_t count);
