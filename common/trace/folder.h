/* Questions about a run that the headers in its folder answer. */
#pragma once

#include "common/trace/format.h"

#include <stdbool.h>
#include <sys/types.h>

/* Whether a folder's entry is named like a trace. */
bool trace_is_named_so(const char *name);

typedef bool trace_test(const struct trace_header *header, void *context);

/* Whether any trace of this run passes the test. NULL stands for any run, or any trace. */
bool trace_folder_any(const char *folder, const char *run, trace_test *test, void *context);

/* When the latest trace of this process on this host was last written, in Unix time; or 0. */
uint64_t trace_folder_last_seen_of(const char *folder, pid_t pid);

bool trace_is_from_this_host(const struct trace_header *header);

/* Whether the process may still add to its trace. On this host, that includes a stopped one. */
bool trace_is_alive(const struct trace_header *header);

/* Whether a rank below this one has a trace, and ended well or still can. */
bool trace_folder_has_lower_rank(const char *folder, const char *run, int rank);

static inline uint64_t trace_last_seen_unix_ns(const struct trace_header *header)
{
    return header->identity.started_unix_ns + header->progress.alive_ns;
}
