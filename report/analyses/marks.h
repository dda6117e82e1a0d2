/* NVTX marks, counted by name. */
#pragma once

#include "report/analyses/analysis.h"

/* A program that numbers its marks has no end of names. The later ones share one entry. */
enum { MAX_MARK_NAMES = 1000 };

struct mark_totals {
    const char *name;
    uint64_t count, first_ns, last_ns;
};

struct marks {
    struct map by_name;
    VEC(struct mark_totals *) list; /* in the order in which they first came */
};

extern const struct analysis marks_analysis;
