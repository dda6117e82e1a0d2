/* Where each trace of a run is: a file of its own, or a member of a pack. */
#pragma once

#include "common/trace/reader.h"
#include "report/util/map.h"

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
    bool has_chosen_trace;         /* named by itself, so the rest of its run is not wanted */
    atomic_bool had_errors;
};
