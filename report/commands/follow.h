/* Keeps up with a run whose processes come and go. */
#pragma once

#include "report/runs/run.h"
#include "report/runs/shelf.h"

struct follower {
    struct run *run;
    const struct run_options *wanted;
    profile_observer *observer; /* given to each profile; may be NULL */
    void *observer_context;

    /* If set, each look shows it every process. The run then holds only the first few. */
    void (*visit)(void *context, const struct profile *profile);
    void *visit_context;
    bool looks_once;
    struct shelf shelf;
    VEC(struct shelved) shelved;

    struct map known, latest_in_path;
};

/* Reads what is new in these files and folders. Returns whether more may come. */
bool follow_update(struct follower *follower, char *const *paths, size_t count);
void follow_end(struct follower *follower);
