/* Finds the traces that a command line names: files, folders and packs. */
#pragma once

#include "report/input/source_list.h"

/* In place of a run's id: every run that a folder holds. */
#define EVERY_RUN "all"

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
