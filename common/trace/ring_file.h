/*
 * While a process runs, its header and ring are mapped from a hidden, read-only file beside the
 * trace. The trace itself is never mapped, since truncating it would then kill the process. The
 * trace is whole by itself up to the last drain, and the ring file has what came after.
 */
#pragma once

#include "common/trace/format.h"

#include <limits.h>
#include <stdbool.h>

/* Returns false if the name would be too long. */
bool ring_file_name(const char *trace_path, char path[PATH_MAX]);

/* Makes the file, locks it with flock, and maps it for writing. NULL if the folder refuses either.
 */
struct trace_header *ring_file_map(const char *path, size_t size);

/* The ring file that lies beside an open trace, for reading; or -1. */
int ring_file_open(int trace_fd);

/* Whether the trace may lack something that its ring file has. */
bool ring_file_is_ahead(const struct trace_header *ring, const struct trace_header *trace);

/* A copy in which each word is whole, though other threads change them. */
struct trace_progress ring_file_progress(const struct trace_header *mapped);

/*
 * Gives a trace what its log lacks, and the header, so that it needs no ring file. `mapped` has
 * the ring behind it. Returns 0 or an errno value, and does not allocate.
 */
int ring_file_copy_out(int trace_fd, const struct trace_header *mapped);
