/* A model's time and memory: by layer, by phase and by kind of tensor. */
#include "report/tables/table.h"

#include <stdlib.h>

#define SAY(...) arena_format(table->arena, __VA_ARGS__)

/* Of the rows that the default text shows. */
enum { MOST_SHOWN = 10, NOTABLE_DIVISOR = 50 };

struct layer_row {
    const struct layer *layer;
    const struct layer_time *time;
    const struct layer_memory *memory;
    uint64_t peak_bytes;
    bool is_shown;
    VEC(struct layer_row *) inside;
};

struct layer_tree {
    VEC(struct layer_row *) rows, models;
    SIDE_TABLE(struct layer_row) by_layer;
};

/* A layer comes before those inside it, since it has at least their time and memory. */
static int by_weight(const void *left, const void *right)
{
    const struct layer_row *a = *(struct layer_row *const *)left,
                           *b = *(struct layer_row *const *)right;

    if (a->time->ns != b->time->ns)
        return descending(a->time->ns, b->time->ns);
    return a->peak_bytes != b->peak_bytes ? descending(a->peak_bytes, b->peak_bytes)
                                          : descending(b->layer->index, a->layer->index);
}

static bool is_notable(const struct model *model, const struct layer_row *row)
{
    return model->layers.ns ? row->time->ns > model->layers.ns / NOTABLE_DIVISOR
                            : row->peak_bytes > model->tensors.peak_bytes / NOTABLE_DIVISOR;
}

/* Such as a Sequential of repeats, whose row would say what the next one does. */
static bool only_wraps(const struct layer_row *row)
{
    return row->layer->parent && row->inside.count == 1 && !row->time->own_ns;
}

static void choose_shown(const struct model *model, const struct layer_tree *tree)
{
    size_t shown = 0;

    VEC_EACH(row, tree->rows) {
        (*row)->is_shown = shown < MOST_SHOWN && is_notable(model, *row) && !only_wraps(*row);
        shown += (*row)->is_shown;
    }
}

static struct layer_tree tree_of(struct arena *arena, const struct model *model)
{
    struct layer_tree tree = {0};

    VEC_EACH(layer, model->replay->lines.layers.list) {
        struct layer_row *row = SIDE_ENTRY(arena, tree.by_layer, (*layer)->index);

        *row = (struct layer_row){*layer, SIDE_READ(model->layers.by_layer, (*layer)->index),
                                  SIDE_READ(model->tensors.kinds.totals, (*layer)->index)};
        row->peak_bytes = kind_bytes_total(&row->memory->at_peak);
        if (!layer_is_container(*layer) &&
            (row->time->ns || row->peak_bytes || kind_bytes_total(&row->memory->at_failure)))
            VEC_PUSH(arena, tree.rows, row);
    }
    if (tree.rows.count)
        qsort(tree.rows.at, tree.rows.count, sizeof(struct layer_row *), by_weight);
    for (size_t i = 0; i < tree.rows.count; i++) {
        struct layer_row *row = tree.rows.at[i];
        const struct layer *around = layer_around(row->layer);

        if (around)
            VEC_PUSH(arena, tree.by_layer.at[around->index]->inside, row);
        else
            VEC_PUSH(arena, tree.models, row);
    }
    choose_shown(model, &tree);
    return tree;
}

static void add_rows(struct table *table, const struct model *model, const struct layer_row *row,
                     unsigned depth, int indent)
{
    const struct layer *layer = row->layer;
    const struct layer_time *time = row->time;
    const struct kind_bytes *at_peak = &row->memory->at_peak;
    bool is_timed = replay_saw_gpu(model->replay);

    TABLE_ROW(table, 0, text(SAY("%*s%s", indent, "", layer->parent ? layer->path : layer->label)),
              text(layer->path), text(layer->class_name), text(layer->model->class_name),
              number(depth), maybe(is_timed, time->by_phase[PHASE_FORWARD]),
              maybe(is_timed, time->by_phase[PHASE_BACKWARD]), maybe(is_timed, time->own_ns),
              maybe(is_timed, time->compiled_ns), maybe(is_timed, time->replayed_ns),
              real(is_timed, ratio(time->ns, model->layers.ns)), number(row->peak_bytes),
              number(at_peak->of[TENSOR_WEIGHTS]), number(at_peak->of[TENSOR_GRADIENTS]),
              number(at_peak->of[TENSOR_ACTIVATIONS]),
              maybe(model->tensors.failures, kind_bytes_total(&row->memory->at_failure)))
        ->is_dull = !row->is_shown;
    VEC_EACH(inner, row->inside)
        add_rows(table, model, *inner, depth + 1, indent + !only_wraps(row));
}

static const char *where_evidence_ends(struct table *table, const struct layer_time *whole)
{
    const char *words = "";

    if (whole->compiled_ns > whole->ns / NOTABLE_DIVISOR)
        words = SAY("%s ran in compiled code, where modules are not told apart: it counts for the "
                    "one that was called. ",
                    SHARE(whole->compiled_ns, whole->ns));
    if (whole->replayed_ns > whole->ns / NOTABLE_DIVISOR)
        words = SAY("%s%s was replayed from graphs, and counts where the replay was called. ",
                    words, SHARE(whole->replayed_ns, whole->ns));
    if (whole->own_ns > whole->ns / NOTABLE_DIVISOR)
        words = SAY("%s%s ran outside any module. ", words, SHARE(whole->own_ns, whole->ns));
    return *words ? arena_text(table->arena, words, strlen(words) - 1) : NULL;
}

void table_modules(struct table *table, const struct model *model)
{
    struct layer_tree tree = tree_of(table->arena, model);

    TABLE_COLUMNS(table, {NULL, "Modules"}, {"path"}, {"class", "class"}, {"model"},
                  {"depth", NULL, AS_COUNT}, {"forward_ns", "forward", AS_TIME},
                  {"backward_ns", "backward", AS_TIME}, {"own_ns", NULL, AS_TIME},
                  {"compiled_ns", NULL, AS_TIME}, {"replayed_ns", NULL, AS_TIME},
                  {"share", "share", AS_SHARE}, {"held_at_peak_bytes", "at the peak", AS_BYTES},
                  {"weights_bytes", NULL, AS_BYTES}, {"gradients_bytes", NULL, AS_BYTES},
                  {"activations_bytes", NULL, AS_BYTES}, {"held_at_failure_bytes", NULL, AS_BYTES});
    table->is_measured = replay_measured(model->replay, MEASURED_LAYERS);
    table->is_incomplete =
        replay_lacks(model->replay, LOSS_GPU) || replay_lacks(model->replay, LOSS_MEMORY);
    table->footnote = where_evidence_ends(table, &model->layers.whole);
    VEC_EACH(row, tree.models)
        add_rows(table, model, *row, 0, 0);
}

/* Under --light no layer is looked for, but the stacks still tell the phases. */
void table_phases(struct table *table, const struct model *model)
{
    static const enum model_phase order[] = {PHASE_FORWARD, PHASE_BACKWARD, PHASE_OPTIMIZER,
                                             PHASE_OTHER};
    const struct layer_times *times = &model->layers;
    const struct replay *replay = model->replay;

    TABLE_COLUMNS(table, {"phase", "Phases"}, {"step_ns", "in a step", AS_TIME},
                  {"total_ns", "total", AS_TIME}, {"share", "share", AS_SHARE});
    table->is_measured = replay_saw_gpu(replay) &&
                         replay_measured(replay, MEASURED_LAYERS | MEASURED_BY_EVENTS) &&
                         times->whole.by_phase[PHASE_OTHER] < times->ns;
    table->is_incomplete = replay_lacks(replay, LOSS_GPU);
    table->is_dull = !times->whole.by_phase[PHASE_BACKWARD];
    for (size_t i = 0; table->is_measured && i < COUNT_OF(order); i++) {
        uint64_t ns = times->whole.by_phase[order[i]];

        if (ns)
            TABLE_ROW(table, 0, text(phase_names[order[i]]),
                      maybe(model->steps.count, times->in_a_step[order[i]]), number(ns),
                      real(true, ratio(ns, times->ns)))
                ->is_dull = ns < times->ns / 100;
    }
}

void table_tensor_kinds(struct table *table, const struct model *model)
{
    const struct tensors *tensors = &model->tensors;
    const struct layer_memory *all = SIDE_READ(tensors->kinds.totals, 0);

    TABLE_COLUMNS(table, {"kind", "Tensors by kind"},
                  {"held_at_peak_bytes", "at the peak", AS_BYTES}, {"share", "share", AS_SHARE},
                  {"held_at_failure_bytes", NULL, AS_BYTES});
    table->is_measured = replay_measured(model->replay, MEASURED_LAYERS);
    table->is_incomplete = replay_lacks(model->replay, LOSS_MEMORY);
    for (int kind = 0; table->is_measured && kind < TENSOR_KINDS; kind++)
        TABLE_ROW(table, all->at_peak.of[kind], text(tensor_kind_names[kind]),
                  number(all->at_peak.of[kind]),
                  real(true, ratio(all->at_peak.of[kind], tensors->peak_bytes)),
                  maybe(tensors->failures, all->at_failure.of[kind]))
            ->is_dull = !all->at_peak.of[kind];
}
