/* The profiles of every process that a command line names, read in parallel. */
#pragma once

#include "report/rules/suppress.h"
#include "report/runs/profile.h"

struct run_options {
    struct cut cut;
    const char *id;       /* only the traces of this run; NULL for a folder's newest */
    int64_t rank, pid;    /* only this process; -1 for all */
    size_t chart_buckets; /* 0 for the default */
    bool needs_only_job;  /* the caller gets at the profiles through job.h, so few need be held */
};

struct run {
    struct sources sources;
    VEC(struct profile *) profiles; /* by rank, then by start */
    struct suppressions suppressions;

    /* A large run holds only its first profile. These many sources, the last, are left to the job.
     */
    size_t unread;
    struct run_options options;
    VEC(struct profile *) borrowed; /* those that the job has had read */
};

#define RUN_OPTIONS_DEFAULT ((struct run_options){.rank = -1, .pid = -1})

/* With no paths, the newest run here. Complains and returns false if there is no trace. */
bool run_find(struct run *run, char *const *paths, size_t count, const struct run_options *options);

/* Opens one trace, unless it is unreadable or the options leave it out. */
struct profile *run_open(struct run *run, const struct source *source,
                         const struct run_options *options);

/* Reads a profile to its end, and complains if the trace is damaged. */
void run_replay(struct run *run, struct profile *profile);

/* Puts the profiles in order, for a caller that has read them one by one. */
void run_sort(struct run *run);

/* Reads every trace found. Returns false if none could be read. */
bool run_read(struct run *run, const struct run_options *options);

/* Silences findings of the processes, and of any job built from them. Takes over the list. */
void run_suppress(struct run *run, struct suppressions *suppressions);

/* Whether any profile was opened, with steps if those were asked for. If not, complains unless that
 * has been done. */
bool run_check_any(struct run *run, const struct run_options *options);

/* Returns the exit status: 2 if any input was bad, else `status`. */
int run_close(struct run *run, int status);
