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

struct perfetto {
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
static void open_event(struct perfetto *perfetto, const char *phase, const char *category,
                       const char *name, uint64_t track, uint64_t time, const uint64_t *duration)
{
    struct json *json = &perfetto->json;

    json_open(json, NULL, '{');
    json_text(json, "ph", phase);
    json_text(json, "cat", category);
    json_text(json, "name", name);
    json_number(json, "pid", perfetto->pid);
    json_number(json, "tid", track);
    write_time(json, "ts", perfetto->offset_ns + time);
    if (duration)
        write_time(json, "dur", *duration);
    json_open(json, "args", '{');
}

static void close_event(struct perfetto *perfetto)
{
    json_close(&perfetto->json, '}');
    json_close(&perfetto->json, '}');
}

static void name_track(struct perfetto *perfetto, const char *what, uint64_t track,
                       const char *name)
{
    open_event(perfetto, "M", "", what, track, 0, NULL);
    json_text(&perfetto->json, "name", name);
    close_event(perfetto);
}

static uint64_t lane_for(struct perfetto *perfetto, const char *name, uint64_t start, uint64_t end)
{
    void **slot = map_text_slot(&perfetto->tracks, &perfetto->arena, name);
    size_t lane = 0;

    if (!*slot)
        *slot = ARENA_NEW(&perfetto->arena, struct track);

    struct track *track = *slot;

    while (lane < track->lanes && lane + 1 < MAX_LANES && track->busy_until[lane] > start)
        lane++;
    if (lane == track->lanes) {
        track->id[track->lanes++] = ++perfetto->last_track;
        /* Perfetto shows the id after the name, where it must not look like a stream's number. */
        name_track(perfetto, "thread_name", track->id[lane],
                   arena_format(&perfetto->arena, "%s, track", name));
    }
    track->busy_until[lane] = end;
    return track->id[lane];
}

__attribute__((format(printf, 5, 6))) static void open_slice(struct perfetto *perfetto,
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
    open_event(perfetto, "X", category, name, lane_for(perfetto, track, time.start, time.end),
               time.start, &duration);
}

static void open_gpu_slice(struct perfetto *perfetto, struct profile *profile,
                           const struct record *event)
{
    /* Kernels and copies start with the same fields. */
    const struct record_queue *queue =
        &catalog_get(&profile->replay->catalog, RECORD_QUEUE, event->kernel.queue)->queue;
    bool is_kernel = event->type == RECORD_KERNEL;
    uint64_t stack = is_kernel ? event->kernel.stack : event->copy.stack;

    open_slice(perfetto, is_kernel ? "kernel" : "copy", event_name(profile, event),
               (struct interval){event->time, event->time + event->kernel.duration},
               "GPU %" PRIu64 " stream %" PRIu64, queue->device, queue->stream);
    json_number(&perfetto->json, "correlation", event->kernel.correlation);
    if ((is_kernel ? event->kernel.flags : event->copy.flags) & WORK_ESTIMATED)
        json_flag(&perfetto->json, "estimated", true);
    if (!is_kernel)
        json_number(&perfetto->json, "bytes", event->copy.bytes);
    if (!is_kernel && event->copy.count > 1)
        json_number(&perfetto->json, "count", event->copy.count);
    if (stack)
        json_text(&perfetto->json, "site", replay_stack(profile->replay, stack)->line->label);
}

static void open_host_slice(struct perfetto *perfetto, const char *category, const char *name,
                            uint64_t thread, struct interval time, const char *site)
{
    open_slice(perfetto, category, name, time, "thread %" PRIu64, thread);
    json_text(&perfetto->json, "site", site);
}

static void open_uvm_slice(struct perfetto *perfetto, struct profile *profile,
                           const struct record *event, const char *site)
{
    const struct record_uvm *uvm = &event->uvm;
    uint64_t pool_bytes = uvm_moved(&profile->model.unified.by_pool) - perfetto->pool_bytes;
    bool is_fault = uvm->kind > UVM_DTOD;

    perfetto->pool_bytes += pool_bytes;
    open_slice(perfetto, "uvm", event_name(profile, event),
               (struct interval){uvm->time, uvm->time + uvm->duration}, "unified memory %s",
               is_fault ? "faults" : "migrations");
    json_number(&perfetto->json, is_fault ? "faults" : "bytes", uvm->value - pool_bytes);
    if (pool_bytes)
        json_number(&perfetto->json, "pool_bytes", pool_bytes);
    json_text(&perfetto->json, "allocation", site);
}

static void write_range(struct perfetto *perfetto, struct profile *profile,
                        const struct record_range *range, uint64_t time)
{
    const struct record_scope *scope =
        &catalog_get(&profile->replay->catalog, RECORD_SCOPE, range->scope)->scope;
    const char *name = catalog_string_or(&profile->replay->catalog, scope->name, "(unnamed)");
    char track[64];

    /* Started ranges need not nest, so each name has a track of its own. */
    if (range->token)
        snprintf(track, sizeof track, "NVTX %.50s", name);
    else
        snprintf(track, sizeof track, "thread %" PRIu64 " NVTX", range->thread);
    open_event(perfetto, range->is_end ? "E" : "B", "nvtx", name, lane_for(perfetto, track, 0, 0),
               time, NULL);
    close_event(perfetto);
}

/* Begins the open ranges that have not been begun. Those from before a cut start with it. */
static void begin_ranges(struct perfetto *perfetto, struct profile *profile)
{
    for (; perfetto->begun < perfetto->ranges.count; perfetto->begun++) {
        const struct record_range *range = &perfetto->ranges.at[perfetto->begun];

        write_range(perfetto, profile, range,
                    larger(range->time, profile->replay->coverage.cut.from));
    }
}

/* An end is only written for a range that was begun, or Perfetto would end another. */
static void end_range(struct perfetto *perfetto, struct profile *profile,
                      const struct record_range *end)
{
    for (size_t i = perfetto->ranges.count; i-- > 0;) {
        struct record_range *range = &perfetto->ranges.at[i];

        if (!scopes_is_end_of(end, range))
            continue;
        if (i < perfetto->begun) {
            write_range(perfetto, profile, end,
                        smaller(end->time, profile->replay->coverage.cut.to));
            perfetto->begun--;
        }
        memmove(range, range + 1, (--perfetto->ranges.count - i) * sizeof *range);
        return;
    }
}

static void follow_ranges(struct perfetto *perfetto, struct profile *profile,
                          const struct record *event)
{
    bool is_range = event->type == RECORD_RANGE;

    if (is_range && !event->range.is_end && event->time < profile->replay->coverage.cut.to &&
        perfetto->ranges.count < MAX_OPEN_RANGES)
        VEC_PUSH(&perfetto->arena, perfetto->ranges, event->range);
    if (event->time >= profile->replay->coverage.cut.from)
        begin_ranges(perfetto, profile);
    if (is_range && event->range.is_end)
        end_range(perfetto, profile, &event->range);
}

static void write_counters(struct perfetto *perfetto, const struct profile *profile, uint64_t time)
{
    for (int kind = 0; kind < MEMORY_KINDS; kind++) {
        if (perfetto->live[kind] == profile->replay->allocations.live_bytes[kind])
            continue;
        perfetto->live[kind] = profile->replay->allocations.live_bytes[kind];
        open_event(perfetto, "C", "memory", memory_names[kind], 0, time, NULL);
        json_number(&perfetto->json, "bytes", perfetto->live[kind]);
        close_event(perfetto);
    }
}

static bool open_any(struct perfetto *perfetto, struct profile *profile, const struct record *event,
                     const struct allocation *allocation)
{
    struct interval time = {event->time, event->time + event->field[1]};
    const char *site = allocation ? allocation->site->label : NULL;

    switch (event->type) {
    case RECORD_KERNEL:
    case RECORD_COPY:
        open_gpu_slice(perfetto, profile, event);
        return true;
    case RECORD_ALLOC:
        open_host_slice(perfetto, "alloc", api_names[event->alloc.api], event->alloc.thread,
                        (struct interval){since(event->alloc.duration, event->time), event->time},
                        site);
        json_number(&perfetto->json, "bytes", event->alloc.bytes);
        return true;
    case RECORD_FREE:
        open_host_slice(perfetto, "free", api_names[event->free.api], event->free.thread, time,
                        site);
        return true;
    case RECORD_CALL:
        open_host_slice(perfetto, "call", calls_name(profile->replay, &event->call),
                        event->call.thread, time,
                        replay_stack(profile->replay, event->call.stack)->line->label);
        return true;
    case RECORD_UVM:
        open_uvm_slice(perfetto, profile, event, site);
        return true;
    case RECORD_SPAN:
        open_slice(perfetto, span_names[event->span.kind],
                   startup_span_name(profile->replay, &event->span), time, "start-up");
        return true;
    default:
        return false;
    }
}

static void observe(void *context, struct profile *profile, const struct record *event,
                    const struct allocation *allocation)
{
    struct perfetto *perfetto = ((struct export *)context)->state;

    follow_ranges(perfetto, profile, event);
    if (event->time >= profile->replay->coverage.cut.from &&
        event->time < profile->replay->coverage.cut.to)
        write_counters(perfetto, profile, event->time);
    if (event_is_counted(profile, event) && open_any(perfetto, profile, event, allocation))
        close_event(perfetto);
}

static bool begin(struct export *export)
{
    struct perfetto *perfetto = export->state = checked_realloc(NULL, 1, sizeof *perfetto);

    *perfetto = (struct perfetto){.json = {export->output.file, .indented_depth = 2}};
    json_open(&perfetto->json, NULL, '{');
    json_text(&perfetto->json, "displayTimeUnit", "ns");
    json_open(&perfetto->json, "traceEvents", '[');
    return true;
}

static void begin_process(struct export *export, struct profile *profile)
{
    struct perfetto *perfetto = export->state;
    const struct trace_identity *identity = &profile->replay->header.identity;

    /* Ids are our own, and tracks count on from the process's, since Perfetto shares one space. */
    perfetto->pid = ++perfetto->last_track;
    perfetto->offset_ns = since(export->epoch_ns, identity->started_unix_ns);
    memset(perfetto->live, 0, sizeof perfetto->live);
    name_track(perfetto, "process_name", perfetto->pid,
               arena_format(&perfetto->arena, "%s (%s%s)", identity->program,
                            replay_process_name(profile->replay),
                            identity->options & TRACE_SIMULATED ? ", simulated" : ""));
}

static void end_process(struct export *export, struct profile *profile)
{
    struct perfetto *perfetto = export->state;

    (void)profile;
    memset(&perfetto->ranges, 0, sizeof perfetto->ranges);
    perfetto->begun = perfetto->pool_bytes = 0;
    perfetto->tracks = (struct map){0};
    arena_free(&perfetto->arena);
}

static bool end(struct export *export)
{
    struct perfetto *perfetto = export->state;

    json_close(&perfetto->json, ']');
    json_close(&perfetto->json, '}');
    free(perfetto);
    return true;
}

const struct exporter perfetto_exporter = {false, begin, begin_process, observe, end_process, end};
