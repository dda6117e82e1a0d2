/* This process's place in an MPI, Slurm or torchrun job, and the names that a run's files get. */
#pragma once

#include <stddef.h>

enum { RUN_ID_SIZE = 80 };

struct membership {
    int rank; /* -1 outside a job */
    unsigned ranks;
    char id[RUN_ID_SIZE]; /* the same in every rank, and safe in a file name; may be empty */
};

struct membership membership_detect(void);

/* The job's id or, outside a job, one made of the date, the time and this process's id. */
void membership_name_run(const struct membership *job, char run[RUN_ID_SIZE]);

/* The default folder of a run. Ranks may run different programs, so a job's names none. */
void membership_name_folder(const struct membership *job, const char *run, const char *program,
                            char *out, size_t size);

/* The last part of `path`, with everything but letters, digits, '.', '_' and '-' replaced. */
void membership_safe_name(const char *path, char *out, size_t size);
