/* Finds the traces that a command line names: files, folders and packs. */
#pragma once

#include "common/trace/reader.h"
#include "report/util/arena.h"

struct source {
    const char *path;
    uint64_t size;            /* as a plain trace */
    uint64_t started_unix_ns; /* 0 if the header is unreadable */
    uint64_t offset;          /* in a pack; 0 for a plain trace */
    uint64_t packed_size;
};

struct sources {
    struct arena arena;
    VEC(struct source) list;
    atomic_bool had_errors;
};

/* Adds one file or folder. Complains, and sets `had_errors`, if there is no trace there. */
void sources_add(struct sources *sources, const char *path);

/* Adds what is there, if anything, without complaint. `run` keeps only that run's traces. */
void sources_add_quietly(struct sources *sources, const char *path, const char *run);

/* Whether this is a folder, or nothing yet. */
bool sources_may_appear(const char *path);

/* The current folder's newest run, or NULL. */
const char *sources_newest_run(struct arena *arena);

/* Returns a descriptor of the plain trace, or -1 with `error` filled in. */
int source_open(const struct source *source, char error[TRACE_ERROR_SIZE]);
