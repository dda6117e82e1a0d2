/* A pack: several traces in one file, each a Zstandard frame behind a short header. */
#pragma once

#include "report/input/source_list.h"

#include <stdio.h>

#define PACK_SUFFIX ".cuprofz"

bool pack_is_one(int fd);

/* These return NULL, or the problem. */
const char *pack_list(int fd, const char *path, struct sources *sources);
const char *pack_begin(FILE *out, uint32_t members);
const char *pack_append(FILE *out, FILE *trace, uint64_t started_unix_ns);

/* Stands for an empty or unreadable file, so that a gate on the pack still knows of the missing
 * process. */
const char *pack_append_empty(FILE *out);

/* Returns a descriptor of a nameless file that holds the member, or -1. */
int pack_extract(int fd, const struct source *member, const char **problem);

/* A nameless file in TMPDIR, or NULL with errno. */
FILE *pack_scratch_file(void);
FILE *pack_scratch_file_in(const char *folder);
