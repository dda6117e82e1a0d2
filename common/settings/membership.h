/* This process's place in an MPI, Slurm, Flux or torchrun job. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { RUN_ID_SIZE = 80, MAX_JOB_REPEATS = 100000 };

/* A job's wrappers meet in ".RUN" beside the traces, where each has a file "STATE-RANK". */
#define MEETING_FOLDER "%s/.%s"
#define MEETING_RUNNING "running"

/* A job with more processes is merged from their summaries. */
enum { JOB_MOST_HELD = 16 };

struct membership {
    int rank; /* -1 outside a job */
    unsigned ranks;
    char id[RUN_ID_SIZE]; /* the same in every rank, and safe in a file name; may be empty */
    bool may_recur;       /* the launcher gives nothing that tells this job from the next */
    bool is_restartable;  /* when one rank fails, the launcher may start them all again */
    unsigned restarts;    /* by the count of this host's torchrun */
    uint64_t rank_started_unix_ns; /* when the launcher started this rank, or a script above it */
};

struct membership membership_detect(void);

/*
 * Outside a job, an id made of the date, the time and this process's id. In one, the job's id, or
 * that of its first repeat that the output folder does not show to be over. A relative folder is
 * under `start`, or under the current one if that is NULL.
 */
void membership_name_run(const struct membership *job, const char *start, char run[RUN_ID_SIZE]);

/* The id of a job's first run, its second, and so on. */
void membership_name_repeat(const struct membership *job, unsigned repeat, char run[RUN_ID_SIZE]);

/* Appends to an id what tells a later attempt from the first. */
void membership_name_restart(char run[RUN_ID_SIZE], unsigned restarts);

/* Whether a run's traces are from before the launcher started the ranks again. */
bool membership_was_restarted(const struct membership *job, const char *folder, const char *run);

/* The process that named a run outside a job: its wrapper, or the preloaded program. Else 0. */
uint32_t membership_namer_of(const char *run);

/* The default folder of a run. Ranks may run different programs, so a job's names none. */
void membership_name_folder(const struct membership *job, const char *run, const char *program,
                            char *out, size_t size);

/* The last part of `path`, with everything but letters, digits, '.', '_' and '-' replaced. */
void membership_safe_name(const char *path, char *out, size_t size);
