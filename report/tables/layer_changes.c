#include "report/tables/layer_changes.h"

#include <math.h>
#include <stdlib.h>

/* Of a run's total. Two runs of one program differ by less. */
#define LEAST_IMPORTANCE 0.005

static const struct layer *copy_names(struct arena *arena, const struct layer *layer)
{
    struct layer *copy = ARENA_NEW(arena, struct layer);

    copy->path = arena_format(arena, "%s", layer->path);
    copy->class_name = arena_format(arena, "%s", layer->class_name);
    copy->label = arena_format(arena, "%s", layer->label);
    return copy;
}

void layer_changes_add(struct layer_matching *matching, enum diff_side side,
                       const struct model *model)
{
    struct arena *arena = matching->arena, keys = {0};

    matching->has_layers[side] |= replay_measured(model->replay, MEASURED_LAYERS);
    matching->ns[side] += model->layers.ns;
    matching->peak_bytes[side] = larger(matching->peak_bytes[side], model->tensors.peak_bytes);
    VEC_EACH(each, model->replay->lines.layers.list) {
        const struct layer *layer = *each;
        void **slot = map_text_slot(&matching->by_name, arena,
                                    arena_format(&keys, "%s %s %s", layer->model->class_name,
                                                 layer->class_name, layer->path));

        if (!*slot) {
            struct layer_change *added = *slot = ARENA_NEW(arena, struct layer_change);

            added->layer = copy_names(arena, layer);
            VEC_PUSH(arena, matching->all.list, added);
        }

        struct layer_change *change = *slot;

        change->ns[side] += SIDE_READ(model->layers.by_layer, layer->index)->own_ns;
        change->peak_bytes[side] = larger(
            change->peak_bytes[side],
            kind_bytes_total(&SIDE_READ(model->tensors.kinds.by_layer, layer->index)->at_peak));
    }
    arena_free(&keys);
}

static double moved(const uint64_t values[2], const uint64_t totals[2])
{
    return ratio(distance(values[BEFORE], values[AFTER]), larger(totals[BEFORE], totals[AFTER]));
}

static int by_importance(const void *left, const void *right)
{
    const struct layer_change *a = *(struct layer_change *const *)left,
                              *b = *(struct layer_change *const *)right;

    if (a->importance != b->importance)
        return a->importance < b->importance ? 1 : -1;
    return strcmp(a->layer->label, b->layer->label);
}

struct layer_changes layer_changes_of(struct layer_matching *matching,
                                      const struct comparison *comparison)
{
    struct layer_changes changes = {0};

    for (int side = BEFORE; side <= AFTER; side++)
        if (!matching->has_layers[side] || comparison->unknown[side][M_KERNEL_NS])
            return changes;
    VEC_EACH(each, matching->all.list) {
        (*each)->importance = fmax(moved((*each)->ns, matching->ns),
                                   moved((*each)->peak_bytes, matching->peak_bytes));
        if ((*each)->importance >= LEAST_IMPORTANCE)
            VEC_PUSH(matching->arena, changes.list, *each);
    }
    if (changes.list.count)
        qsort(changes.list.at, changes.list.count, sizeof(struct layer_change *), by_importance);
    return changes;
}
