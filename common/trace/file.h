/*
 * The trace's descriptor inside a program that may close or reuse any descriptor at any time.
 * One thread at a time.
 */
#pragma once

#include <limits.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

struct trace_file {
    int fd;
    dev_t device;
    ino_t inode;
    char path[PATH_MAX];
};

/*
 * Makes `folder` and a new file in it, named after `stem`. Never opens an existing file or follows
 * a link. Returns 0 or an errno value.
 */
int trace_file_create(struct trace_file *file, const char *folder, const char *stem);

/* A descriptor that is known to be the trace, reopened if need be; -1 with errno otherwise. */
int trace_file_descriptor(struct trace_file *file);

/* Returns 0 or an errno value. */
int trace_file_write(struct trace_file *file, const void *bytes, size_t size, uint64_t offset);

/* If the file has been deleted, copies it back to its path. Does not allocate. */
void trace_file_restore(struct trace_file *file);

void trace_file_close(struct trace_file *file);

/* Returns a number for `fd` that is out of the program's way. */
int trace_move_descriptor(int fd);

/* Where an open file is now. */
bool trace_path_of(int fd, char path[PATH_MAX]);

/* Like `mkdir -p`. Returns 0 or an errno value. */
int trace_make_folder(const char *folder);
