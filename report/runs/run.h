/* The profiles of every process that a command line names, read in parallel. */
#pragma once

#include "report/rules/suppress.h"
#include "report/runs/profile.h"
#include "report/runs/steps_check.h"

struct run_options {
    struct cut cut;
    const char *id;       /* only the traces of this run; NULL for a folder's newest */
    int64_t rank, pid;    /* only this process; -1 for all */
    size_t chart_buckets; /* 0 for the default */
};

struct job;

/* Sees each process of a run by rank, and then their job. It may keep no pointer into either. */
struct run_visitor {
    void (*process)(void *context, const struct profile *profile);
    void (*job)(void *context, const struct job *job);
    void *context;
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
    struct run_visitor visitor;     /* for the next job that is built, if it has functions */

    size_t released;          /* profiles that run_release has taken */
    struct steps_check steps; /* of those */
    struct arena damage_arena;
    struct map damaged; /* traces that have been complained of */
};

#define RUN_OPTIONS_DEFAULT ((struct run_options){.rank = -1, .pid = -1})

/* With no paths, the newest run here. Complains and returns false if there is no trace. */
bool run_find(struct run *run, char *const *paths, size_t count, const struct run_options *options);

/* Opens one trace, unless it is unreadable or the options leave it out. */
struct profile *run_open(struct run *run, const struct source *source,
                         const struct run_options *options);

/* Reads a profile to its end, and complains if the trace is damaged. */
void run_replay(struct run *run, struct profile *profile);

/* How many profiles may be in memory together: `usual`, unless a test has set another number. */
size_t run_most_held(size_t usual);

/* Whether its processes are too many to hold. */
bool run_is_large(const struct run *run, const struct run_options *options);

/* Frees a profile that has been read, and that the run does not hold. run_check_any counts it. */
void run_release(struct run *run, struct profile *profile, const struct run_options *options);

/* Puts the profiles in order, for a caller that has read them one by one. */
void run_sort(struct run *run);

/* Reads every trace found, or leaves those of a large run to job_build. Returns false if none could
 * be read. */
bool run_read(struct run *run, const struct run_options *options);

/* Silences findings of the processes, and of any job built from them. Takes over the list. */
void run_suppress(struct run *run, struct suppressions *suppressions);

/* Whether any profile was opened, with steps if those were asked for. If not, complains unless that
 * has been done. */
bool run_check_any(struct run *run, const struct run_options *options);

/* Returns the exit status: 2 if any input was bad, else `status`. */
int run_close(struct run *run, int status);
