/* One open NVTX range, pushed or started: its records, and its effect on --range. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct named_range {
    char *early_name; /* while the range is open and the trace is not */
    uint64_t start;
    uint64_t token; /* 0 for a pushed range */
    uint32_t name;
    uint32_t scope; /* that of its two records; 0 until the first is written */
    bool opens_window, has_domain;
};

/* `parent` is the scope around the range, or 0. */
struct named_range named_range_open(const char *domain, const char *name, uint32_t parent,
                                    uint64_t token);

/* Records the start of a range that opened before the trace did, if that is still to do. */
void named_range_catch_up(struct named_range *range, uint32_t parent);

void named_range_close(struct named_range *range);

/* The scope that the range has inside `parent`. */
uint32_t named_range_scope(const struct named_range *range, uint32_t parent);
