/* Finds the traces that a command line names: files, folders and packs. */
#pragma once

#include "common/trace/reader.h"
#include "report/util/map.h"

/* In place of a run's id: every run that a folder holds. */
#define EVERY_RUN "all"

struct source {
    const char *path;
    uint64_t size;            /* as a plain trace */
    uint64_t started_unix_ns; /* 0 if the header is unreadable */
    uint64_t offset;          /* in a pack; 0 for a plain trace */
    uint64_t packed_size;
    struct trace_header *header; /* as it was when found; NULL if unreadable */
};

struct sources {
    struct arena arena;
    VEC(struct source) list; /* each process once, however often it is named */
    struct map by_identity;
    VEC(const char *) empty_files; /* of processes that ended before they wrote a header */
    const char *mixed_folder;      /* one that holds other runs than the one taken */
    atomic_bool had_errors;
};

/*
 * Adds one file or folder. `run` keeps only that run's traces; if it is NULL, a folder gives its
 * newest run. Complains, and sets `had_errors`, if there is no trace there.
 */
void sources_add(struct sources *sources, const char *path, const char *run);

/* The same, without a word. */
void sources_add_quietly(struct sources *sources, const char *path, const char *run);

/* Whether the process had neither a wrapper nor a job, and so named its run after itself. */
bool source_is_standalone(const struct source *source);

/* Whether this is a folder, or nothing yet. */
bool sources_may_appear(const char *path);

/* The current folder's newest run, or NULL. */
char *sources_newest_run(struct arena *arena);

/* Returns a descriptor of the plain trace, or -1 with `error` filled in. */
int source_open(const struct source *source, char error[TRACE_ERROR_SIZE]);
