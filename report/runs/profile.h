/* One process's trace, read: its replay, its analyses, and the verdict of the rules. */
#pragma once

#include "report/rules/rules.h"

struct profile;

/* Sees each record after the analyses have. `allocation` is the one that it concerns, if any. */
typedef void profile_observer(void *context, struct profile *profile, const struct record *event,
                              const struct allocation *allocation);

/* It belongs to one thread at a time. */
struct profile {
    struct source source;
    struct replay *replay;
    struct model model;
    struct rule_tallies tallies;
    struct verdict verdict;
    profile_observer *observer;
    void *observer_context;
};

/* Reads only the header. Complains and returns NULL if that fails. */
struct profile *profile_open(const struct source *source, const struct cut *cut,
                             size_t chart_buckets);

/* Takes over the replay. */
struct profile *profile_of(struct replay *replay, size_t chart_buckets);

/* Takes in whatever the trace has gained. */
void profile_update(struct profile *profile);

/* For a digest. It must not have finished. */
void profile_save(struct profile *profile, struct carry *carry);

/* Works out the totals, notes and findings, and closes the trace. */
void profile_finish(struct profile *profile);
void profile_free(struct profile *profile);
