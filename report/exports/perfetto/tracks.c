#include "report/exports/perfetto/tracks.h"

#include <inttypes.h>

enum { MAX_LANES = 4096, LONGEST_NAME = 128 };

struct track_lane {
    uint64_t id, busy_until;
};

struct track {
    VEC(struct track_lane) lanes;
};

static void write_time(struct json *json, const char *key, uint64_t ns)
{
    json_key(json, key);
    fprintf(json->out, "%" PRIu64 ".%03" PRIu64, ns / 1000, ns % 1000);
}

void tracks_open(struct tracks *tracks, struct track_event event)
{
    struct json *json = &tracks->json;

    json_open(json, NULL, '{');
    json_text(json, "ph", event.phase);
    json_text(json, "cat", event.category);
    json_text(json, "name", event.name);
    json_number(json, "pid", tracks->pid);
    json_number(json, "tid", event.track);
    write_time(json, "ts", tracks->offset_ns + event.time.start);
    if (*event.phase == 'X')
        write_time(json, "dur", since(event.time.start, event.time.end));
    if (event.arrow) {
        json_number(json, "bind_id", event.arrow);
        json_flag(json, event.starts_arrow ? "flow_out" : "flow_in", true);
    }
    json_open(json, "args", '{');
}

void tracks_close(struct tracks *tracks)
{
    json_close(&tracks->json, '}');
    json_close(&tracks->json, '}');
}

static void write_name(struct tracks *tracks, const char *what, uint64_t id, const char *name)
{
    tracks_open(tracks, (struct track_event){"M", "", what, id});
    json_text(&tracks->json, "name", name);
    tracks_close(tracks);
}

/* Ids are our own, and tracks count on from the process's, since Perfetto shares one space. */
void tracks_begin_process(struct tracks *tracks, const char *name, uint64_t offset_ns)
{
    tracks->pid = ++tracks->last_id;
    tracks->offset_ns = offset_ns;
    write_name(tracks, "process_name", tracks->pid, name);
}

void tracks_end_process(struct tracks *tracks)
{
    tracks->by_name = (struct map){0};
    arena_free(&tracks->arena);
}

__attribute__((format(printf, 3, 0))) static uint64_t
lane_for(struct tracks *tracks, struct interval time, const char *format, va_list arguments)
{
    char name[LONGEST_NAME];
    size_t lane = 0;

    vsnprintf(name, sizeof name, format, arguments);

    void **slot = map_text_slot(&tracks->by_name, &tracks->arena, name);
    struct track *track = *slot ? *slot : (*slot = ARENA_NEW(&tracks->arena, struct track));

    while (lane < track->lanes.count && lane + 1 < MAX_LANES &&
           track->lanes.at[lane].busy_until > time.start)
        lane++;
    if (lane == track->lanes.count) {
        VEC_PUSH(&tracks->arena, track->lanes, (struct track_lane){++tracks->last_id});
        /* Perfetto shows the id after the name, where it must not look like a stream's number. */
        write_name(tracks, "thread_name", tracks->last_id,
                   arena_format(&tracks->arena, "%s, track", name));
    }
    track->lanes.at[lane].busy_until = time.end;
    return track->lanes.at[lane].id;
}

uint64_t tracks_find(struct tracks *tracks, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);

    uint64_t id = lane_for(tracks, (struct interval){0}, format, arguments);

    va_end(arguments);
    return id;
}

uint64_t tracks_take(struct tracks *tracks, struct interval time, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);

    uint64_t id = lane_for(tracks, time, format, arguments);

    va_end(arguments);
    return id;
}
