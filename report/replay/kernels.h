/* The kernels of a trace, and the shapes in which they were launched. */
#pragma once

#include "report/replay/lines.h"

struct kernel {
    const char *symbol, *name, *short_name;
    size_t index;
    bool communicates;       /* it is NCCL's */
    const char *label;       /* a framework's; of several, the start that they share */
    const struct line *line; /* of its first launch that has one */
};

struct shape {
    const struct kernel *kernel;
    const struct record_shape *record;
    const char *label; /* a framework's, or NULL */
    size_t index;
};

struct kernels {
    struct catalog *catalog;
    struct map by_symbol, shapes;
    VEC(const struct kernel *) list;
    VEC(const struct shape *) shape_list;
    VEC(const struct shape *) by_id; /* NULL until it is used */
};

/* `name` is the string id of its symbol. */
const struct kernel *kernels_find(struct kernels *kernels, uint64_t name);
const struct shape *kernels_shape(struct kernels *kernels, uint64_t id);

/* Anchors every kernel. */
void kernels_carry(struct carry *carry, struct kernels *kernels);

void kernels_note_line(const struct kernel *kernel, const struct line *line);

/* Gives each kernel the best short name known by now, which no other has. */
void kernels_name_apart(struct kernels *kernels);
