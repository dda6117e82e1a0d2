/* The part of `cuprof diff` that names a model's layers. */
#pragma once

#include "report/tables/layer_changes.h"
#include "report/util/json.h"
#include "report/views/views.h"

void layer_diff_text(const struct view *view, struct arena *arena,
                     const struct layer_changes *layers);
void layer_diff_json(struct json *json, const struct layer_changes *layers);
