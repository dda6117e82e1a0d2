/* A timeline in the Trace Event JSON format, which Perfetto and chrome://tracing open. */
#include "report/exports/exports.h"
#include "report/exports/perfetto/parts.h"
#include "report/views/events.h"

#include <inttypes.h>
#include <stdlib.h>

struct perfetto {
    struct tracks tracks;
    struct perfetto_process {
        uint64_t pool_bytes, tensor_bytes, live[MEMORY_KINDS];
        struct perfetto_ranges ranges;
        struct perfetto_samples samples;
        struct perfetto_launches launches;
        struct perfetto_layers layers;
    } process;
};

static void open_gpu_slice(struct perfetto *perfetto, struct profile *profile,
                           const struct record *event, struct interval time)
{
    /* Kernels and copies start with the same fields. */
    const struct record_queue *queue =
        &catalog_get(&profile->replay->catalog, RECORD_QUEUE, event->kernel.queue)->queue;
    struct tracks *tracks = &perfetto->tracks;
    bool is_kernel = event->type == RECORD_KERNEL;
    uint64_t stack = is_kernel ? event->kernel.stack : event->copy.stack;
    uint64_t track = tracks_take(tracks, time, NO_THREAD, "GPU %" PRIu64 " stream %" PRIu64,
                                 queue->device, queue->stream);
    uint64_t arrow = perfetto_on_work(&perfetto->process.launches, tracks, profile, event);

    tracks_open(tracks, (struct track_event){"X", is_kernel ? "kernel" : "copy",
                                             event_name(profile, event), track, time, arrow});
    json_number(&tracks->json, "correlation", event->kernel.correlation);
    if ((is_kernel ? event->kernel.flags : event->copy.flags) & WORK_ESTIMATED)
        json_flag(&tracks->json, "estimated", true);

    if (!is_kernel)
        json_number(&tracks->json, "bytes", event->copy.bytes);
    if (!is_kernel && event->copy.count > 1)
        json_number(&tracks->json, "count", event->copy.count);
    if (stack)
        json_text(&tracks->json, "site", replay_stack(profile->replay, stack)->line->label);
}

static void open_host_slice(struct tracks *tracks, const char *category, const char *name,
                            uint64_t thread, struct interval time, const char *site)
{
    tracks_open(tracks, (struct track_event){"X", category, name,
                                             tracks_take(tracks, time, thread, "%s", ""), time});
    json_text(&tracks->json, "site", site);
}

static void open_uvm_slice(struct perfetto *perfetto, struct profile *profile,
                           const struct record *event, struct interval time, const char *site)
{
    struct tracks *tracks = &perfetto->tracks;
    uint64_t pool_bytes = uvm_moved(&profile->model.unified.by_pool) - perfetto->process.pool_bytes;
    bool is_fault = event->uvm.kind > UVM_DTOD;
    uint64_t track = tracks_take(tracks, time, NO_THREAD, "unified memory %s",
                                 is_fault ? "faults" : "migrations");

    perfetto->process.pool_bytes += pool_bytes;
    tracks_open(tracks, (struct track_event){"X", "uvm", event_name(profile, event), track, time});
    json_number(&tracks->json, is_fault ? "faults" : "bytes", event->uvm.value - pool_bytes);
    if (pool_bytes)
        json_number(&tracks->json, "pool_bytes", pool_bytes);
    json_text(&tracks->json, "allocation", site);
}

static void write_counter(struct tracks *tracks, const char *name, uint64_t *shown, uint64_t bytes,
                          uint64_t time)
{
    if (*shown == bytes)
        return;
    *shown = bytes;
    tracks_open(tracks, (struct track_event){"C", "memory", name, 0, {time}});
    json_number(&tracks->json, "bytes", bytes);
    tracks_close(tracks);
}

static void write_counters(struct perfetto *perfetto, const struct profile *profile, uint64_t time)
{
    for (int kind = 0; kind < MEMORY_KINDS; kind++)
        write_counter(&perfetto->tracks, memory_names[kind], &perfetto->process.live[kind],
                      profile->replay->allocations.live_bytes[kind], time);
    write_counter(&perfetto->tracks, "tensors", &perfetto->process.tensor_bytes,
                  profile->model.tensors.live_bytes, time);
}

static bool open_any(struct perfetto *perfetto, struct profile *profile, const struct record *event,
                     const struct allocation *allocation)
{
    struct tracks *tracks = &perfetto->tracks;
    struct interval time = {event->time, event->time + event->field[1]};
    const char *site = allocation ? allocation->site->label : NULL;

    switch (event->type) {
    case RECORD_KERNEL:
    case RECORD_COPY:
        perfetto_on_layer_work(&perfetto->process.layers, tracks, profile->replay, event);
        open_gpu_slice(perfetto, profile, event, time);
        return true;
    case RECORD_ALLOC:
        open_host_slice(tracks, "alloc", api_names[event->alloc.api], event->alloc.thread,
                        (struct interval){since(event->alloc.duration, event->time), event->time},
                        site);
        json_number(&tracks->json, "bytes", event->alloc.bytes);
        return true;
    case RECORD_FREE:
        open_host_slice(tracks, "free", api_names[event->free.api], event->free.thread, time, site);
        return true;
    case RECORD_CALL:
        open_host_slice(tracks, "call", calls_name(profile->replay, &event->call),
                        event->call.thread, time,
                        replay_stack(profile->replay, event->call.stack)->line->label);
        return true;
    case RECORD_UVM:
        open_uvm_slice(perfetto, profile, event, time, site);
        return true;
    case RECORD_SPAN:
        tracks_open(tracks,
                    (struct track_event){"X", span_names[event->span.kind],
                                         startup_span_name(profile->replay, &event->span),
                                         tracks_take(tracks, time, NO_THREAD, "start-up"), time});
        return true;
    case RECORD_MARK:
        tracks_open(tracks, (struct track_event){"i",
                                                 "mark",
                                                 catalog_string_or(&profile->replay->catalog,
                                                                   event->mark.name, "(unnamed)"),
                                                 tracks_find(tracks, event->mark.thread, "NVTX"),
                                                 {event->time}});
        return true;
    case RECORD_PROGRAM_LOAD:
        tracks_open(tracks,
                    (struct track_event){"X", "load", account_words(DOING_PROGRAM_LOAD),
                                         tracks_take(tracks, time, NO_THREAD, "start-up"), time});
        return true;
    default:
        return false;
    }
}

static void observe(void *context, struct profile *profile, const struct record *event,
                    const struct allocation *allocation)
{
    struct perfetto *perfetto = ((struct export *)context)->state;
    struct replay *replay = profile->replay;

    if (event->type == RECORD_RANGE)
        perfetto_on_range(&perfetto->process.ranges, &perfetto->tracks, replay, &event->range);
    if (event->time >= replay->coverage.cut.from && event->time < replay->coverage.cut.to)
        write_counters(perfetto, profile, event->time);
    if (!event_is_counted(profile, event))
        return;
    if (event->type == RECORD_THREAD_NAME)
        tracks_name_thread(&perfetto->tracks, event->thread_name.thread,
                           event_name(profile, event));
    else if (event->type == RECORD_HOST_SAMPLE)
        perfetto_on_sample(&perfetto->process.samples, &perfetto->tracks, replay,
                           &event->host_sample);
    else if (open_any(perfetto, profile, event, allocation))
        tracks_close(&perfetto->tracks);
}

static bool begin(struct export *export)
{
    struct perfetto *perfetto = export->state = checked_realloc(NULL, 1, sizeof *perfetto);
    struct json *json = &perfetto->tracks.json;

    *perfetto = (struct perfetto){.tracks.json = {export->output.file, .indented_depth = 2}};
    json_open(json, NULL, '{');
    json_text(json, "displayTimeUnit", "ns");
    json_open(json, "traceEvents", '[');
    return true;
}

static void begin_process(struct export *export, struct profile *profile)
{
    struct perfetto *perfetto = export->state;
    const struct trace_identity *identity = &profile->replay->header.identity;

    perfetto->process = (struct perfetto_process){0};
    tracks_begin_process(&perfetto->tracks,
                         arena_format(&perfetto->tracks.arena, "%s (%s%s)", identity->program,
                                      replay_process_name(profile->replay),
                                      identity->options & TRACE_SIMULATED ? ", simulated" : ""),
                         since(export->epoch_ns, identity->started_unix_ns));
}

static void end_process(struct export *export, struct profile *profile)
{
    struct perfetto *perfetto = export->state;

    perfetto_end_ranges(&perfetto->process.ranges, &perfetto->tracks, profile->replay);
    perfetto_end_samples(&perfetto->process.samples, &perfetto->tracks);
    perfetto_end_layers(&perfetto->process.layers, &perfetto->tracks);
    perfetto_write_steps(&perfetto->tracks, profile);
    tracks_end_process(&perfetto->tracks);
}

static bool end(struct export *export)
{
    struct perfetto *perfetto = export->state;

    json_close(&perfetto->tracks.json, ']');
    json_close(&perfetto->tracks.json, '}');
    free(perfetto);
    return true;
}

const struct exporter perfetto_exporter = {
    .begin = begin,
    .begin_process = begin_process,
    .observe = observe,
    .end_process = end_process,
    .end = end,
};
