#include "report/symbols/layers.h"

#include <string.h>

enum { LONGEST_PATH = 1000, MOST_DEPTH = 64 };

const char *const phase_names[PHASES] = {"other", "forward", "backward", "optimizer"};

static size_t depth_of(const struct layer *layer)
{
    size_t depth = 0;

    for (; layer; layer = layer->parent)
        depth++;
    return depth;
}

/* One that its parent calls but does not hold has its class for a name. */
static const char *path_of(struct arena *arena, const struct layer *parent, const char *name,
                           const char *class_name)
{
    if (!parent)
        return "";
    return arena_format(arena, "%.*s%s%s", LONGEST_PATH, parent->path, *parent->path ? "." : "",
                        name ? name : arena_format(arena, "(%s)", class_name));
}

/* A trace may define one layer under several ids. */
static void define(struct layers *layers, struct catalog *catalog, uint64_t id)
{
    struct arena *arena = catalog->arena;
    struct definition *definition = catalog_find(catalog, RECORD_LAYER, id);
    const struct record_layer *record = &definition->record.layer;
    const struct definition *around = catalog_find(catalog, RECORD_LAYER, record->parent);
    struct layer *parent =
        around && depth_of(around->derived) < MOST_DEPTH ? around->derived : NULL;
    const char *name = catalog_string(catalog, record->name),
               *class_name = catalog_string_or(catalog, record->class_name, "?"),
               *path = path_of(arena, parent, name, class_name);
    void **slot = map_text_slot(
        &layers->by_name, arena,
        arena_format(arena, "%zu %s %s", parent ? parent->index : 0, class_name, path));

    if (!*slot) {
        struct layer *layer = *slot = ARENA_NEW(arena, struct layer);

        *layer = (struct layer){path,
                                class_name,
                                path[strspn(path, "*.0123456789")] ? path : class_name,
                                parent,
                                parent ? parent->model : layer,
                                name && strcmp(name, "*") == 0,
                                id};
        VEC_PUSH(arena, layers->list, layer);
    }
    if (parent)
        parent->holds_others = true;
    definition->derived = *slot;
}

const struct layer *layers_find(struct layers *layers, struct catalog *catalog, uint64_t id)
{
    const struct definition *definition = catalog_find(catalog, RECORD_LAYER, id);

    while (definition && layers->defined < catalog->by_type[RECORD_LAYER].count)
        define(layers, catalog, ++layers->defined);
    return definition ? definition->derived : NULL;
}

bool layer_is_container(const struct layer *layer)
{
    return layer->parent && (strcmp(layer->class_name, "ModuleList") == 0 ||
                             strcmp(layer->class_name, "ModuleDict") == 0);
}

const struct layer *layer_around(const struct layer *layer)
{
    do
        layer = layer->parent;
    while (layer && layer_is_container(layer));
    return layer;
}

const struct record_script_frame *layers_tag(const struct catalog *catalog,
                                             const struct stack_definition *stack)
{
    uint64_t places[TRACE_MAX_DEPTH];
    size_t depth = catalog->by_type[RECORD_SCRIPT_FRAME].count ? catalog_frames(stack, places) : 0;
    struct raw_frame last = depth ? catalog->frames.at[places[depth - 1]] : (struct raw_frame){0};

    return &catalog_get(catalog, RECORD_SCRIPT_FRAME, last.module == FRAME_SCRIPT ? last.offset : 0)
                ->script_frame;
}

bool layers_is_joint(const struct frame *frame)
{
    return frame->is_script && frame->function && strcmp(frame->function, "(backward)") == 0;
}

/* A NULL function stands for all in the file. The first row that matches counts. */
static const struct phase_sign {
    const char *file, *function;
    enum model_phase phase;
} signs[] = {
    {"/torch/nn/modules/module.py", "_call_impl", PHASE_FORWARD},
    {"/torch/autograd/graph.py", "_engine_run_backward", PHASE_BACKWARD},
    {"/torch/autograd/__init__.py", NULL, PHASE_BACKWARD},
    {"/torch/amp/grad_scaler.py", "scale", PHASE_FORWARD},
    {"/torch/amp/grad_scaler.py", NULL, PHASE_OPTIMIZER},
    {"/torch/nn/utils/clip_grad.py", NULL, PHASE_OPTIMIZER},
    {"/torch/optim/swa_utils.py", NULL, PHASE_OTHER},
    {"/torch/optim/", NULL, PHASE_OPTIMIZER},
};

static enum model_phase phase_of_frame(const struct frame *frame)
{
    static const char engine[] = "torch::autograd::Engine::";

    if (!frame->function)
        return PHASE_OTHER;
    if (!frame->is_script)
        return strncmp(frame->function, engine, strlen(engine)) == 0 ? PHASE_BACKWARD : PHASE_OTHER;
    for (const struct phase_sign *sign = signs; frame->file && sign < signs + COUNT_OF(signs);
         sign++)
        if (strstr(frame->file, sign->file) &&
            (!sign->function || strcmp(frame->function, sign->function) == 0))
            return sign->phase;
    return PHASE_OTHER;
}

/* An optimizer and a layer may each call the other, and the backward pass may run both. */
enum model_phase layers_phase_of(const struct frames *frames, enum model_phase tagged)
{
    enum model_phase innermost = PHASE_OTHER;

    FRAMES_EACH(frame, *frames) {
        enum model_phase phase = frame->owner == OWNER_USER ? PHASE_OTHER : phase_of_frame(frame);

        if (phase == PHASE_BACKWARD)
            return phase;
        innermost = innermost ? innermost : phase;
    }
    return innermost && tagged != PHASE_BACKWARD ? innermost : tagged;
}

bool layers_are_compiled_away(const struct frames *frames)
{
    FRAMES_EACH(frame, *frames)
        if (frame->is_script && frame->file &&
            (strstr(frame->file, "/torch/_inductor/") || strstr(frame->file, "/_aot_autograd/") ||
             strstr(frame->file, "<eval_with_key>")))
            return true;
    return false;
}
