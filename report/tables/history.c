/* Step time and memory in a few equal parts of the run, to show drift. */
#include "report/tables/table.h"

#define LONG_RUN_NS (600 * NS_PER_S)

/* Every width is a power of two of microseconds, so each finer part is inside one of these. */
static struct lap_sum laps_in(const struct lap_history *history, uint64_t from, uint64_t width)
{
    struct lap_sum sum = {0};

    for (size_t i = 0; history && i < HISTORY_PARTS; i++)
        if (i * history->width_ns - from < width)
            lap_sum_add(&sum, history->parts[i]);
    return sum;
}

static uint64_t highest_in(const struct chart *chart, uint64_t from, uint64_t width)
{
    uint64_t high = 0;

    for (size_t i = 0; i < chart->count; i++)
        if (i * chart->width_ns - from < width)
            high = larger(high, chart->high[i]);
    return high;
}

void table_history(struct table *table, const struct model *model)
{
    const struct replay *replay = model->replay;
    uint64_t width = NS_PER_US;

    TABLE_COLUMNS(table, {NULL, "History"}, {"time_ns", NULL, AS_TIME},
                  {"steps", "steps", AS_COUNT}, {"step_ns", "mean step", AS_TIME},
                  {"gpu_busy_share", "GPU busy", AS_SHARE}, {"live_bytes", "most live", AS_BYTES});
    table->is_incomplete = replay_lacks(replay, LOSS_GPU) || replay_lacks(replay, LOSS_MEMORY) ||
                           replay_has_late_time(replay);
    table->is_dull = replay->end_ns < LONG_RUN_NS;
    while (replay->end_ns / HISTORY_PARTS >= width)
        width *= 2;
    for (uint64_t from = 0; from < replay->end_ns; from += width) {
        struct lap_sum sum = laps_in(model->steps.history, from, width);

        TABLE_ROW(table, 0, text(arena_format(table->arena, "from %s", TIME(from))), number(from),
                  maybe(model->steps.history, sum.laps),
                  maybe(sum.laps, sum.ns / larger(sum.laps, 1)),
                  real(sum.laps && replay_saw_gpu(replay), ratio(sum.busy_ns, sum.ns)),
                  number(highest_in(&model->memory.chart, from, width)));
    }
}
