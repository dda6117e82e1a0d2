#include "report/views/layer_diff.h"

void layer_diff_text(const struct view *view, struct arena *arena,
                     const struct layer_changes *layers)
{
    static const struct section section = {"modules"};
    struct table table = {arena, &section};

    TABLE_COLUMNS(&table, {NULL, "Modules that moved"}, {NULL, "class"}, {NULL, "before", AS_TIME},
                  {NULL, "after", AS_TIME}, {NULL, "own GPU time"}, {NULL, "at the peak"});
    VEC_EACH(each, layers->list) {
        const uint64_t *ns = (*each)->ns, *bytes = (*each)->peak_bytes;

        TABLE_ROW(&table, 0, text((*each)->layer->label), text((*each)->layer->class_name),
                  number(ns[BEFORE]), number(ns[AFTER]),
                  text(comparison_delta(arena, M_KERNEL_NS, ns[BEFORE], ns[AFTER])),
                  text(comparison_delta(arena, M_BYTES, bytes[BEFORE], bytes[AFTER])));
    }
    text_table(view, &table);
}

void layer_diff_json(struct json *json, const struct layer_changes *layers)
{
    json_open(json, "modules", '[');
    VEC_EACH(each, layers->list) {
        json_open(json, NULL, '{');
        json_text(json, "path", (*each)->layer->path);
        json_text(json, "class", (*each)->layer->class_name);
        json_number(json, "before_ns", (*each)->ns[BEFORE]);
        json_number(json, "after_ns", (*each)->ns[AFTER]);
        json_number(json, "before_bytes", (*each)->peak_bytes[BEFORE]);
        json_number(json, "after_bytes", (*each)->peak_bytes[AFTER]);
        json_close(json, '}');
    }
    json_close(json, ']');
}
