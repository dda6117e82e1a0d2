#include "report/views/page/gauges.h"

#include <inttypes.h>
#include <math.h>

enum { PER_MILLE = 1000 };

/* A lane shows the busiest of its gauges, as the section `gpu-use` does. */
static const struct {
    const char *words;
    enum gauge first, last;
} lanes[] = {
    {"memory traffic", GAUGE_MEMORY, GAUGE_MEMORY},
    {"arithmetic", GAUGE_FP64, GAUGE_INTEGER},
    {"tensor cores", GAUGE_TENSOR, GAUGE_TENSOR},
};

struct gauge_column {
    uint64_t read_ns, peak_ns[COUNT_OF(lanes)];
};

/* NULL for a GPU that had no work from this process, and once there are too many. */
static struct gauge_column *sums_of(struct run_gauges *gauges, uint64_t device)
{
    const struct run_columns *columns = gauges->columns;

    for (size_t i = 0; i < gauges->count; i++)
        if (gauges->gpus[i].device == device)
            return gauges->gpus[i].sums;
    if (gauges->count == MOST_GAUGED_GPUS ||
        !columns->labels->profile->replay->timelines.of_device[device])
        return NULL;
    gauges->gpus[gauges->count] = (struct gauged_gpu){
        device, arena_alloc(columns->labels->arena, columns->count * sizeof(struct gauge_column))};
    return gauges->gpus[gauges->count++].sums;
}

static void add_reading(struct gauge_column *column, const struct record_gpu_use *read, uint64_t ns)
{
    column->read_ns += ns;
    for (size_t lane = 0; lane < COUNT_OF(lanes); lane++) {
        uint64_t most = 0;

        for (enum gauge gauge = lanes[lane].first; gauge <= lanes[lane].last; gauge++)
            most = larger(most, gpu_use_reading(read, gauge));
        column->peak_ns[lane] += scaled(ns, most, WHOLE_GAUGE);
    }
}

static void on_reading(struct run_gauges *gauges, const struct record_gpu_use *read)
{
    const struct run_columns *columns = gauges->columns;
    uint64_t start = larger(since(read->duration, read->time), columns->from),
             end = smaller(read->time, columns->to);
    struct gauge_column *sums = start < end ? sums_of(gauges, read->device) : NULL;

    while (sums && start < end) {
        uint64_t index = (start - columns->from) / columns->width_ns;
        uint64_t stop = smaller(end, columns->from + (index + 1) * columns->width_ns);

        add_reading(&sums[index], read, stop - start);
        start = stop;
    }
}

/* As in the text, a reading counts only if the work that it saw was this process's. */
void gauges_observe(struct run_gauges *gauges, struct replay *reading, const struct event *event)
{
    if (event->type == RECORD_KERNEL || event->type == RECORD_COPY || event->type == RECORD_WINDOW)
        gpu_use_analysis.observe(&gauges->use, reading, event);
    if (event->type != RECORD_GPU_USE)
        return;

    const struct record_gpu_use *read = &event->record->gpu_use;
    struct device_use *device = SIDE_ENTRY(&reading->arena, gauges->use.by_device, read->device);

    device->had_strangers = read->is_shared;
    gpu_use_analysis.observe(&gauges->use, reading, event);
    if (!device->had_strangers)
        on_reading(gauges, read);
}

/* With a lane past the last, the shares that no reading covers. */
static void write_shares(const struct run_columns *columns, const struct gauge_column *sums,
                         size_t lane, size_t merged, struct json *json)
{
    bool is_unread = lane == COUNT_OF(lanes);

    json_open(json, is_unread ? "unread" : "use", '[');
    for (size_t i = 0; i < columns->count; i += merged) {
        uint64_t ns = 0, width = smaller(merged * columns->width_ns,
                                         columns->to - columns->from - i * columns->width_ns);

        for (size_t part = i; part < smaller(i + merged, columns->count); part++)
            ns += is_unread ? sums[part].read_ns : sums[part].peak_ns[lane];
        ns = is_unread ? since(ns, width) : smaller(ns, width);
        json_number(json, NULL, (uint64_t)lround(PER_MILLE * ratio(ns, width)));
    }
    json_close(json, ']');
}

static void write_lane(const struct run_columns *columns, const struct gauged_gpu *gpu, size_t lane,
                       size_t merged, struct page *page, struct json *json)
{
    json_open(json, NULL, '{');
    json_number(json, "name",
                page_word(page, PAGE_SAY("GPU %" PRIu64 ", %s, as a share of the peak", gpu->device,
                                         lanes[lane].words)));
    json_open(json, "shares", '{');
    write_shares(columns, gpu->sums, lane, merged, json);
    write_shares(columns, gpu->sums, COUNT_OF(lanes), merged, json);
    json_close(json, '}');
    json_open(json, "examples", '[');
    for (size_t i = 0; i < columns->count; i += merged)
        json_number(json, NULL, 0);
    json_close(json, ']');
    json_close(json, '}');
}

void gauges_write(const struct run_gauges *gauges, size_t merged, struct page *page,
                  struct json *json)
{
    json_open(json, "gauges", '[');
    for (size_t i = 0; i < gauges->count; i++)
        for (size_t lane = 0; lane < COUNT_OF(lanes); lane++)
            write_lane(gauges->columns, &gauges->gpus[i], lane, merged, page, json);
    json_close(json, ']');
}
