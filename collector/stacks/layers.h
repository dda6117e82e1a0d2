/*
 * Names a model's layers, which are PyTorch's nn.Module objects, after the attributes that hold
 * them. Numbered neighbours of one class share a name, and so an id: a deep model then has no more
 * stacks than a shallow one. Any thread.
 */
#pragma once

#include "collector/stacks/python_dicts.h"

/* Is given each object as its model is first read. */
typedef void layer_visitor(const struct frame_reader *reader, uintptr_t object, uint32_t layer);

/* Until this is called, no layer is looked for. */
void layers_start(layer_visitor *visit);
bool layers_are_wanted(void);

/* The id of the first of these objects, each of which the next has called. 0 if it has none. */
uint32_t layers_identify(const uintptr_t *objects, size_t count);

/* Whether nothing holds or called it. */
bool layers_is_model(uint32_t layer);

/* A model is being made or moved, so each is read again when it is next called. */
void layers_doubt(void);

/* Changes when that has made ids from layers_identify doubtful. */
extern _Atomic uint32_t layers_outdated;
