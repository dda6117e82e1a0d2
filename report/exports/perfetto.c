/* A timeline in the Trace Event JSON format, which Perfetto and chrome://tracing open. */
#include "report/exports/exports.h"
#include "report/util/json.h"
#include "report/views/events.h"

#include <inttypes.h>
#include <stdlib.h>

enum { MAX_LANES = 64 };

/* Perfetto drops a slice that only partly overlaps another, so such a slice moves to a new lane. */
struct track {
    size_t lanes;
    uint64_t id[MAX_LANES], busy_until[MAX_LANES];
};

struct writer {
    struct json json;
    struct arena arena;
    struct map tracks;
    uint64_t last_track, offset_ns, pid, pool_bytes;
    uint64_t live[MEMORY_KINDS];
    VEC(struct record_range) ranges; /* open, oldest first */
    size_t begun;
};

static void write_time(struct json *json, const char *key, uint64_t ns)
{
    json_key(json, key);
    fprintf(json->out, "%" PRIu64 ".%03" PRIu64, ns / 1000, ns % 1000);
}

/* Leaves the event's "args" open. */
static void open_event(struct writer *timeline, const char *phase, const char *category,
                       const char *name, uint64_t track, uint64_t time, const uint64_t *duration)
{
    struct json *json = &timeline->json;

    json_open(json, NULL, '{');
    json_text(json, "ph", phase);
    json_text(json, "cat", category);
    json_text(json, "name", name);
    json_number(json, "pid", timeline->pid);
    json_number(json, "tid", track);
    write_time(json, "ts", timeline->offset_ns + time);
    if (duration)
        write_time(json, "dur", *duration);
    json_open(json, "args", '{');
}

static void close_event(struct writer *timeline)
{
    json_close(&timeline->json, '}');
    json_close(&timeline->json, '}');
}

static void name_track(struct writer *timeline, const char *what, uint64_t track, const char *name)
{
    open_event(timeline, "M", "", what, track, 0, NULL);
    json_text(&timeline->json, "name", name);
    close_event(timeline);
}

static uint64_t lane_for(struct writer *timeline, const char *name, uint64_t start, uint64_t end)
{
    void **slot = map_text_slot(&timeline->tracks, &timeline->arena, name);
    size_t lane = 0;

    if (!*slot)
        *slot = ARENA_NEW(&timeline->arena, struct track);

    struct track *track = *slot;

    while (lane < track->lanes && lane + 1 < MAX_LANES && track->busy_until[lane] > start)
        lane++;
    if (lane == track->lanes) {
        track->id[track->lanes++] = ++timeline->last_track;
        /* Perfetto shows the id after the name, where it must not look like a stream's number. */
        name_track(timeline, "thread_name", track->id[lane],
                   arena_format(&timeline->arena, "%s, track", name));
    }
    track->busy_until[lane] = end;
    return track->id[lane];
}

__attribute__((format(printf, 5, 6))) static void open_slice(struct writer *timeline,
                                                             const char *category, const char *name,
                                                             struct interval time,
                                                             const char *track_format, ...)
{
    uint64_t duration = time.end - time.start;
    char track[96];
    va_list arguments;

    va_start(arguments, track_format);
    vsnprintf(track, sizeof track, track_format, arguments);
    va_end(arguments);
    open_event(timeline, "X", category, name, lane_for(timeline, track, time.start, time.end),
               time.start, &duration);
}

static void open_gpu_slice(struct writer *timeline, struct model *model, const struct record *event)
{
    /* Kernels and copies start with the same fields. */
    const struct record_queue *queue =
        &catalog_get(&model->catalog, RECORD_QUEUE, event->kernel.queue)->queue;
    bool is_kernel = event->type == RECORD_KERNEL;
    uint64_t stack = is_kernel ? event->kernel.stack : event->copy.stack;

    open_slice(timeline, is_kernel ? "kernel" : "copy", event_name(model, event),
               (struct interval){event->time, event->time + event->kernel.duration},
               "GPU %" PRIu64 " stream %" PRIu64, queue->device, queue->stream);
    json_number(&timeline->json, "correlation", event->kernel.correlation);
    if (!is_kernel)
        json_number(&timeline->json, "bytes", event->copy.bytes);
    if (!is_kernel && event->copy.count > 1)
        json_number(&timeline->json, "count", event->copy.count);
    if (stack)
        json_text(&timeline->json, "site", lines_stack(model, stack)->line->label);
}

static void open_host_slice(struct writer *timeline, const char *category, enum api api,
                            uint64_t thread, struct interval time, const char *site)
{
    open_slice(timeline, category, api_names[api], time, "thread %" PRIu64, thread);
    json_text(&timeline->json, "site", site);
}

static void open_uvm_slice(struct writer *timeline, struct model *model, const struct record *event,
                           const char *site)
{
    const struct record_uvm *uvm = &event->uvm;
    uint64_t pool_bytes = uvm_moved(&model->unified.by_pool) - timeline->pool_bytes;
    bool is_fault = uvm->kind > UVM_DTOD;

    timeline->pool_bytes += pool_bytes;
    open_slice(timeline, "uvm", event_name(model, event),
               (struct interval){uvm->time, uvm->time + uvm->duration}, "unified memory %s",
               is_fault ? "faults" : "migrations");
    json_number(&timeline->json, is_fault ? "faults" : "bytes", uvm->value - pool_bytes);
    if (pool_bytes)
        json_number(&timeline->json, "pool_bytes", pool_bytes);
    json_text(&timeline->json, "allocation", site);
}

static void write_range(struct writer *timeline, struct model *model,
                        const struct record_range *range, uint64_t time)
{
    const struct record_scope *path =
        &catalog_get(&model->catalog, RECORD_SCOPE, range->scope)->scope;
    const char *name = catalog_string_or(&model->catalog, path->name, "(unnamed)");
    char track[64];

    /* Started ranges need not nest, so each name has a track of its own. */
    if (range->token)
        snprintf(track, sizeof track, "NVTX %.50s", name);
    else
        snprintf(track, sizeof track, "thread %" PRIu64 " NVTX", range->thread);
    open_event(timeline, range->is_end ? "E" : "B", "nvtx", name, lane_for(timeline, track, 0, 0),
               time, NULL);
    close_event(timeline);
}

/* Begins the open ranges that have not been begun. Those from before a cut start with it. */
static void begin_ranges(struct writer *timeline, struct model *model)
{
    for (; timeline->begun < timeline->ranges.count; timeline->begun++) {
        const struct record_range *range = &timeline->ranges.at[timeline->begun];

        write_range(timeline, model, range, larger(range->time, model->cut.from));
    }
}

/* An end is only written for a range that was begun, or Perfetto would end another. */
static void end_range(struct writer *timeline, struct model *model, const struct record_range *end)
{
    for (size_t i = timeline->ranges.count; i-- > 0;) {
        struct record_range *range = &timeline->ranges.at[i];

        if (!paths_is_end_of(end, range))
            continue;
        if (i < timeline->begun) {
            write_range(timeline, model, end, smaller(end->time, model->cut.to));
            timeline->begun--;
        }
        memmove(range, range + 1, (--timeline->ranges.count - i) * sizeof *range);
        return;
    }
}

static void follow_ranges(struct writer *timeline, struct model *model, const struct record *event)
{
    bool is_range = event->type == RECORD_RANGE;

    if (is_range && !event->range.is_end && event->time < model->cut.to &&
        timeline->ranges.count < MAX_OPEN_RANGES)
        VEC_PUSH(&timeline->arena, timeline->ranges, event->range);
    if (event->time >= model->cut.from)
        begin_ranges(timeline, model);
    if (is_range && event->range.is_end)
        end_range(timeline, model, &event->range);
}

static void write_counters(struct writer *timeline, const struct model *model, uint64_t time)
{
    for (int kind = 0; kind < MEMORY_KINDS; kind++) {
        if (timeline->live[kind] == model->memory.totals[kind].live_bytes)
            continue;
        timeline->live[kind] = model->memory.totals[kind].live_bytes;
        open_event(timeline, "C", "memory", memory_names[kind], 0, time, NULL);
        json_number(&timeline->json, "bytes", timeline->live[kind]);
        close_event(timeline);
    }
}

static bool open_any(struct writer *timeline, struct model *model, const struct record *event,
                     const struct block *block)
{
    struct interval time = {event->time, event->time + event->field[1]};
    const char *site = block ? block->site->label : NULL;

    switch (event->type) {
    case RECORD_KERNEL:
    case RECORD_COPY:
        open_gpu_slice(timeline, model, event);
        return true;
    case RECORD_ALLOC:
        open_host_slice(timeline, "alloc", (enum api)event->alloc.api, event->alloc.thread,
                        (struct interval){since(event->alloc.duration, event->time), event->time},
                        site);
        json_number(&timeline->json, "bytes", event->alloc.bytes);
        return true;
    case RECORD_FREE:
        open_host_slice(timeline, "free", (enum api)event->free.api, event->free.thread, time,
                        site);
        return true;
    case RECORD_CALL:
        open_host_slice(timeline, "call", (enum api)event->call.api, event->call.thread, time,
                        lines_stack(model, event->call.stack)->line->label);
        return true;
    case RECORD_UVM:
        open_uvm_slice(timeline, model, event, site);
        return true;
    case RECORD_SPAN:
        open_slice(timeline, span_names[event->span.kind], startup_span_name(model, &event->span),
                   time, "start-up");
        return true;
    default:
        return false;
    }
}

static void observe(void *context, struct model *model, const struct record *event,
                    const struct block *block)
{
    struct writer *timeline = ((struct export *)context)->state;

    follow_ranges(timeline, model, event);
    if (event->time >= model->cut.from && event->time < model->cut.to)
        write_counters(timeline, model, event->time);
    if (event_is_counted(model, event) && open_any(timeline, model, event, block))
        close_event(timeline);
}

static bool begin(struct export *export)
{
    struct writer *timeline = export->state = checked_realloc(NULL, 1, sizeof *timeline);

    *timeline = (struct writer){.json = {export->output.file, .indented_depth = 2}};
    json_open(&timeline->json, NULL, '{');
    json_text(&timeline->json, "displayTimeUnit", "ns");
    json_open(&timeline->json, "traceEvents", '[');
    return true;
}

static void begin_process(struct export *export, struct model *model)
{
    struct writer *timeline = export->state;
    const struct trace_identity *identity = &model->header.identity;

    /* Ids are our own, and tracks count on from the process's, since Perfetto shares one space. */
    timeline->pid = ++timeline->last_track;
    timeline->offset_ns = since(export->epoch_ns, identity->started_unix_ns);
    memset(timeline->live, 0, sizeof timeline->live);
    name_track(timeline, "process_name", timeline->pid,
               arena_format(&timeline->arena, "%s (%s%s)", identity->program,
                            run_process_name(model),
                            identity->options & TRACE_SIMULATED ? ", simulated" : ""));
}

static void end_process(struct export *export, struct model *model)
{
    struct writer *timeline = export->state;

    (void)model;
    memset(&timeline->ranges, 0, sizeof timeline->ranges);
    timeline->begun = timeline->pool_bytes = 0;
    map_clear(&timeline->tracks);
    arena_free(&timeline->arena);
}

static bool end(struct export *export)
{
    struct writer *timeline = export->state;

    json_close(&timeline->json, ']');
    json_close(&timeline->json, '}');
    free(timeline);
    return true;
}

const struct exporter perfetto_exporter = {false, begin, begin_process, observe, end_process, end};
