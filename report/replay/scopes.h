/*
 * A scope is an NVTX range's name together with those around it, such as "step > forward". Many
 * names that differ only in their numbers are one, such as "step #".
 */
#pragma once

#include "report/input/catalog.h"
#include "report/util/carry.h"

struct scope {
    const char *label;
    const struct scope *parent;
    size_t index;
    const char *name;
    bool is_compilers; /* XLA compiles or tunes in it, or in one around it */
};

struct scopes {
    struct catalog *catalog;
    struct map by_name, families;
    size_t counted;                 /* definitions whose names are in `families` */
    VEC(const struct scope *) list; /* a parent stands before its children */
};

/* NULL for id 0 and unknown ids. */
const struct scope *scopes_find(struct scopes *scopes, uint64_t id);

/* The scope of this name inside `parent`, which may be NULL. */
const struct scope *scopes_inside(struct scopes *scopes, const struct scope *parent,
                                  const char *name);

/* Whether these two records are the ends of one range. */
bool scopes_is_end_of(const struct record_range *end, const struct record_range *begin);

void scopes_carry(struct carry *carry, struct scopes *scopes);
