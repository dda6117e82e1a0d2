#include "report/views/page/picture.h"

#include "report/views/page/columns.h"
#include "report/views/page/slices.h"
#include "report/views/revisit.h"

enum { MOST_COLUMNS = 4096 };

struct picture {
    struct replay *reading;
    struct timeline_labels labels;
    struct run_columns columns;
    struct run_slices slices;
    size_t merged_columns; /* the page's limit when it was taken */
};

static void advance(void *context, uint64_t time)
{
    struct picture *picture = context;

    columns_advance(&picture->columns, picture->reading, time);
    slices_advance(&picture->slices, picture->reading, time);
}

/* A trace that is still being written has grown since the first reading. */
static void observe(void *context, const struct event *event)
{
    struct picture *picture = context;

    if (event->record->time > picture->labels.profile->replay->end_ns)
        return;
    columns_observe(&picture->columns, picture->reading, event);
    slices_observe(&picture->slices, picture->reading, event);
}

struct picture *picture_take(struct arena *arena, struct profile *profile,
                             const struct page_limits *limits)
{
    const struct cut *cut = &profile->replay->coverage.cut;
    struct interval whole = {cut->from, smaller(cut->to, profile->replay->end_ns)};
    struct picture *picture = ARENA_NEW(arena, struct picture);

    if (whole.start >= whole.end)
        return NULL;
    picture->reading = revisit_open(profile, (struct listener){advance, observe, picture});
    if (!picture->reading)
        return NULL;
    picture->labels = (struct timeline_labels){arena, profile};
    picture->merged_columns = limits->merged_columns;
    columns_init(&picture->columns, &picture->labels, whole,
                 larger(1, MOST_COLUMNS / limits->merged_columns));
    slices_init(&picture->slices, &picture->labels, whole, limits->slices);
    replay_update(picture->reading);
    advance(picture, whole.end);
    slices_finish(&picture->slices);
    replay_free(picture->reading);
    picture->reading = NULL;
    return picture;
}

/* Each start and the most that was live from then on, where that changes. */
static void write_memory(struct json *json, const struct chart *chart, size_t merged)
{
    uint64_t last = 0;

    json_open(json, "levels", '[');
    for (size_t i = 0; i < chart->count; i += merged) {
        uint64_t high = 0;

        for (size_t part = i; part < smaller(i + merged, chart->count); part++)
            high = larger(high, chart->high[part]);
        if (high != last) {
            json_number(json, NULL, i * chart->width_ns);
            json_number(json, NULL, high);
        }
        last = high;
    }
    json_close(json, ']');
}

void picture_write(struct page *page, struct json *json, const struct picture *picture)
{
    const struct model *model = &picture->labels.profile->model;
    struct label_numbers numbers = {page};

    json_open(json, "timeline", '{');
    json_text(json, "title",
              picture->columns.from || picture->columns.to < model->replay->end_ns
                  ? "Part of the run"
                  : "The whole run");
    json_flag(json, "isIncomplete",
              replay_lost_records(model->replay) || replay_lacks(model->replay, LOSS_GPU));
    json_flag(json, "sawGpu", replay_saw_gpu(model->replay));
    json_flag(json, "isSampled", replay_measured(model->replay, MEASURED_HOST));
    write_memory(json, &model->memory.chart, page->limits.merged_columns);
    columns_write(&picture->columns, page->limits.merged_columns / picture->merged_columns,
                  &numbers, json);
    slices_write(&picture->slices, &numbers, json);
    labels_write(&numbers, json);
    json_close(json, '}');
}
