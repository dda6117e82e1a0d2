#include "report/views/page/picture.h"

#include "report/views/page/gauges.h"
#include "report/views/page/slices.h"
#include "report/views/revisit.h"

enum { MOST_COLUMNS = 4096 };

struct picture {
    struct timeline_labels labels;
    struct run_columns columns;
    struct run_gauges gauges;
    struct run_slices slices;
    struct tensors tensors;
    struct chart tensor_chart;
    size_t merged_columns; /* the page's limit when it was taken */
};

static void advance(void *context, const struct replay *reading, uint64_t time)
{
    struct picture *picture = context;

    columns_advance(&picture->columns, reading, time);
    slices_advance(&picture->slices, reading, time);
}

static void observe(void *context, struct replay *reading, const struct event *event)
{
    struct picture *picture = context;

    if (event->type == RECORD_THREAD_NAME)
        labels_name_thread(&picture->labels, &event->record->thread_name);
    gauges_observe(&picture->gauges, reading, event);
    columns_observe(&picture->columns, reading, event);
    /* The tensors that were live at a digest are not among the events. */
    if (event->type == RECORD_TENSOR && !reading->digested_ns) {
        tensors_analysis.observe(&picture->tensors, reading, event);
        chart_set(&picture->tensor_chart, reading->now, picture->tensors.live_bytes);
    }
    slices_observe(
        &picture->slices, event,
        (uint64_t[LEVELS]){allocations_on_gpu(&reading->allocations), picture->tensors.live_bytes});
}

static void release(void *context)
{
    tensors_analysis.release(&((struct picture *)context)->tensors);
}

struct picture *picture_take(struct arena *arena, struct profile *profile,
                             const struct page_limits *limits)
{
    const struct cut *cut = &profile->replay->coverage.cut;
    struct interval whole = {larger(cut->from, profile->replay->digested_ns),
                             smaller(cut->to, profile->replay->end_ns)};
    struct picture *picture = ARENA_NEW(arena, struct picture);

    if (whole.start >= whole.end)
        return NULL;
    picture->labels = (struct timeline_labels){arena, profile};
    picture->merged_columns = limits->merged_columns;
    columns_init(&picture->columns, &picture->labels, whole,
                 larger(1, MOST_COLUMNS / limits->merged_columns));
    picture->gauges.columns = &picture->columns;
    slices_init(&picture->slices, &picture->labels, whole, limits->slices);
    picture->tensors.kernels = &profile->model.kernels;
    chart_init(&picture->tensor_chart, arena, MOST_COLUMNS);
    if (!revisit_play(profile, (struct revisit){advance, observe, picture, release}))
        return NULL;
    chart_set(&picture->tensor_chart, profile->replay->end_ns, picture->tensors.live_bytes);
    slices_finish(&picture->slices);
    return picture;
}

struct interval picture_step(const struct picture *picture)
{
    uint64_t from = picture->slices.best->from;

    return (struct interval){from, from + picture->slices.best_ns};
}

/* Each start and the most that was live from then on, where that changes. */
static void write_level(struct page *page, struct json *json, enum level level,
                        const struct chart *chart)
{
    size_t merged = page->limits.merged_columns;
    uint64_t last = 0;

    json_open(json, NULL, '{');
    json_number(json, "name", page_word(page, level_names[level]));
    json_flag(json, "isHighest", true);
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
    json_close(json, '}');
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
              replay_lost_records(model->replay) || replay_lacks(model->replay, LOSS_GPU) ||
                  model->replay->parent_kernel);
    json_flag(json, "isKept", model->replay->digested_ns);
    json_flag(json, "sawGpu", replay_saw_gpu(model->replay));
    json_flag(json, "isSampled", replay_measured(model->replay, MEASURED_HOST));
    json_open(json, "memory", '[');
    write_level(page, json, LEVEL_MEMORY, &model->memory.chart);
    write_level(page, json, LEVEL_TENSORS, &picture->tensor_chart);
    json_close(json, ']');
    columns_write(&picture->columns, page->limits.merged_columns / picture->merged_columns,
                  &numbers, json);
    gauges_write(&picture->gauges, page->limits.merged_columns / picture->merged_columns, page,
                 json);
    slices_write(&picture->slices, &numbers, json);
    labels_write(&numbers, json);
    json_close(json, '}');
}
