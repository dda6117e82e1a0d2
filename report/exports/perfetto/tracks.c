#include "report/exports/perfetto/tracks.h"

#include <inttypes.h>

enum { MAX_LANES = 4096, LONGEST_NAME = 128 };

struct track_lane {
    uint64_t id, busy_until;
};

struct track {
    uint64_t thread;
    char name[LONGEST_NAME];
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

void tracks_name_thread(struct tracks *tracks, uint64_t thread, const char *name)
{
    *map_slot(&tracks->thread_names, &tracks->arena, &thread, sizeof thread) = (void *)name;
}

static const char *full_name(struct tracks *tracks, const struct track *track)
{
    const char *given = map_find(&tracks->thread_names, &track->thread, sizeof track->thread);

    if (track->thread == NO_THREAD)
        return track->name;
    return arena_format(&tracks->arena, "thread %" PRIu64 "%s%s%s", track->thread,
                        given ? arena_format(&tracks->arena, " (%s)", given) : "",
                        *track->name ? " " : "", track->name);
}

/* Perfetto shows the id after the name, where it must not look like a stream's number. */
void tracks_end_process(struct tracks *tracks)
{
    VEC_EACH(track, tracks->list)
        VEC_EACH(lane, (*track)->lanes)
            write_name(tracks, "thread_name", lane->id,
                       arena_format(&tracks->arena, "%s, track", full_name(tracks, *track)));
    arena_free(&tracks->arena);
    *tracks = (struct tracks){tracks->json, tracks->last_id, tracks->last_arrow};
}

__attribute__((format(printf, 3, 0))) static struct track *
track_of(struct tracks *tracks, uint64_t thread, const char *format, va_list arguments)
{
    struct track wanted = {thread};

    vsnprintf(wanted.name, sizeof wanted.name, format, arguments);

    void **slot = map_slot(&tracks->by_name, &tracks->arena, &wanted,
                           offsetof(struct track, name) + strlen(wanted.name));

    if (!*slot) {
        *slot = memcpy(ARENA_NEW(&tracks->arena, struct track), &wanted, sizeof wanted);
        VEC_PUSH(&tracks->arena, tracks->list, *slot);
    }
    return *slot;
}

static uint64_t lane_for(struct tracks *tracks, struct track *track, struct interval time)
{
    size_t lane = 0;

    while (lane < track->lanes.count && lane + 1 < MAX_LANES &&
           track->lanes.at[lane].busy_until > time.start)
        lane++;
    if (lane == track->lanes.count)
        VEC_PUSH(&tracks->arena, track->lanes, (struct track_lane){++tracks->last_id});
    track->lanes.at[lane].busy_until = time.end;
    return track->lanes.at[lane].id;
}

uint64_t tracks_find(struct tracks *tracks, uint64_t thread, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);

    uint64_t id =
        lane_for(tracks, track_of(tracks, thread, format, arguments), (struct interval){0});

    va_end(arguments);
    return id;
}

uint64_t tracks_take(struct tracks *tracks, struct interval time, uint64_t thread,
                     const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);

    uint64_t id = lane_for(tracks, track_of(tracks, thread, format, arguments), time);

    va_end(arguments);
    return id;
}
