/* A model's layers, which PyTorch calls modules, and the phases of its step. */
#pragma once

#include "report/symbols/stacks.h"

/* Numbered neighbours of one class are one layer, with * for the number. */
struct layer {
    const char *path; /* as in named_modules(): "layers.*.mlp", or "" for a whole model */
    const char *class_name;
    const char *label; /* the path, or the class where the path says nothing */
    const struct layer *parent, *model;
    bool is_repeated;
    size_t index; /* its first id in the trace: never 0, and above its parent's */
    bool holds_others;
};

struct layers {
    struct map by_name;
    size_t defined; /* how many of the catalog's have been looked at */
    VEC(const struct layer *) list;
};

extern const char *const phase_names[PHASES];

/* NULL for id 0 and unknown ids. */
const struct layer *layers_find(struct layers *layers, struct catalog *catalog, uint64_t id);

/* Whether it only holds others, and is never called. */
bool layer_is_container(const struct layer *layer);

/* The nearest around it that is no container, or NULL. */
const struct layer *layer_around(const struct layer *layer);

/* The tag that ends a stack in a model's work. All zeros if there is none. */
const struct record_script_frame *layers_tag(const struct catalog *catalog,
                                             const struct stack_definition *stack);

/* Whether it is the frame between backward work and the frames of its forward operator. */
bool layers_is_joint(const struct frame *frame);

/* `tagged` is the phase of the stack's tag. */
enum model_phase layers_phase_of(const struct frames *frames, enum model_phase tagged);

/* Whether the frames lead through code that torch.compile made, in which no layer is called. */
bool layers_are_compiled_away(const struct frames *frames);
