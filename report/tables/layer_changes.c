#include "report/tables/layer_changes.h"

#include <math.h>
#include <stdlib.h>

/* Of a run's total. Two runs of one program differ by less. */
#define LEAST_IMPORTANCE 0.005

struct layer_matching {
    struct arena *arena;
    struct map by_name;
    struct layer_changes all;
    uint64_t ns[2], peak_bytes[2];
};

static void add_process(struct layer_matching *matching, enum diff_side side,
                        const struct model *model)
{
    struct arena *arena = matching->arena;

    matching->ns[side] += model->layers.ns;
    matching->peak_bytes[side] = larger(matching->peak_bytes[side], model->tensors.peak_bytes);
    VEC_EACH(each, model->replay->lines.layers.list) {
        const struct layer *layer = *each;
        void **slot = map_text_slot(&matching->by_name, arena,
                                    arena_format(arena, "%s %s %s", layer->model->class_name,
                                                 layer->class_name, layer->path));

        if (!*slot) {
            struct layer_change *added = *slot = ARENA_NEW(arena, struct layer_change);

            added->layer = layer;
            VEC_PUSH(arena, matching->all.list, added);
        }

        struct layer_change *change = *slot;

        change->ns[side] += SIDE_READ(model->layers.by_layer, layer->index)->own_ns;
        change->peak_bytes[side] = larger(
            change->peak_bytes[side],
            kind_bytes_total(&SIDE_READ(model->tensors.kinds.by_layer, layer->index)->at_peak));
    }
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

struct layer_changes layer_changes_of(struct comparison *comparison, const struct run runs[2])
{
    struct layer_matching matching = {&comparison->arena};
    struct layer_changes changes = {0};

    for (int side = BEFORE; side <= AFTER; side++) {
        bool has_layers = false;

        VEC_EACH(profile, runs[side].profiles) {
            has_layers |= replay_measured((*profile)->replay, MEASURED_LAYERS);
            add_process(&matching, (enum diff_side)side, &(*profile)->model);
        }
        if (!has_layers || comparison->unknown[side][M_KERNEL_NS])
            return changes;
    }
    VEC_EACH(each, matching.all.list) {
        (*each)->importance =
            fmax(moved((*each)->ns, matching.ns), moved((*each)->peak_bytes, matching.peak_bytes));
        if ((*each)->importance >= LEAST_IMPORTANCE)
            VEC_PUSH(matching.arena, changes.list, *each);
    }
    if (changes.list.count)
        qsort(changes.list.at, changes.list.count, sizeof(struct layer_change *), by_importance);
    return changes;
}
