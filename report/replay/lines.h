/* Stacks, and the source lines that they lead back to. Everything is charged to a line. */
#pragma once

#include "report/symbols/layers.h"
#include "report/util/carry.h"

struct line {
    struct location location;
    const char *label;
    const struct stack *stack; /* the first that led from here into CUDA, if any did */
    size_t index;
};

struct stack {
    uint64_t id; /* the first that was used, if the trace has several for it */
    struct frames frames;
    const struct line *line;
    const struct layer *layer; /* the innermost of a model, or NULL */
    enum model_phase phase;
};

struct lines {
    struct resolver resolver;
    struct layers layers;
    struct map by_key, stacks;
    VEC(const struct line *) list;
    struct stack no_stack;
};

/* Never NULL: id 0 and unknown ids give a stack with no frames. */
const struct stack *lines_stack(struct lines *lines, uint64_t id);

static inline const struct layer *lines_layer(struct lines *lines, uint64_t id)
{
    return layers_find(&lines->layers, lines->resolver.catalog, id);
}

/* One that the trace does not hold, and so has id 0. Only once the replay is over. */
const struct stack *lines_made_stack(struct lines *lines, struct frames frames);

/* NULL unless some event has used this stack. */
const struct stack *lines_known_stack(const struct lines *lines, uint64_t id);

/* Anchors every stack and line. Each keeps its index, even if the binaries have changed since. */
void lines_carry(struct carry *carry, struct lines *lines);
