/* Buffers that grow by allocating a larger one, copying, and freeing the old one. */
#pragma once

#include "report/analyses/copies.h"

struct regrowths {
    uint64_t count, bytes;
    const struct line *copied_at; /* NULL if a kernel did the copying */
    uint64_t newest_address;
};

struct successor {
    uint64_t address;
    const struct line *copied_at;
};

struct regrowth {
    struct regrowths by_kind[MEMORY_KINDS];
    SIDE_TABLE(struct regrowths) by_site;
    SIDE_TABLE(struct successor) by_allocation;
};

extern const struct analysis regrowth_analysis;
