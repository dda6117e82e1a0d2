/* The kernels of a trace, and the shapes in which they were launched. */
#pragma once

#include "report/input/catalog.h"
#include "report/util/carry.h"

struct kernel {
    const char *symbol, *name, *short_name;
    size_t index;
};

struct shape {
    const struct kernel *kernel;
    const struct record_shape *record;
    size_t index;
};

struct kernels {
    struct catalog *catalog;
    struct map by_symbol, shapes;
    VEC(const struct kernel *) list;
    VEC(const struct shape *) shape_list;
};

/* `name` is the string id of its symbol. */
const struct kernel *kernels_find(struct kernels *kernels, uint64_t name);
const struct shape *kernels_shape(struct kernels *kernels, uint64_t id);

/* Anchors every kernel. */
void kernels_carry(struct carry *carry, struct kernels *kernels);
