/* The layers of a model that differ between two runs. They are matched by name. */
#pragma once

#include "report/tables/comparison.h"

/* Its own time and memory, without the layers inside it, which have changes of their own. */
struct layer_change {
    const struct layer *layer;     /* only its names */
    uint64_t ns[2], peak_bytes[2]; /* the sum of a run's processes, and the worst's */
    double importance;
};

struct layer_changes {
    VEC(struct layer_change *) list; /* most important first */
};

/* Begin with an arena and zeros. */
struct layer_matching {
    struct arena *arena;
    struct map by_name;
    struct layer_changes all;
    uint64_t ns[2], peak_bytes[2];
    bool has_layers[2];
};

void layer_changes_add(struct layer_matching *matching, enum diff_side side,
                       const struct model *model);

/* Empty unless both runs saw layers, and their times can be set against each other. */
struct layer_changes layer_changes_of(struct layer_matching *matching,
                                      const struct comparison *comparison);
