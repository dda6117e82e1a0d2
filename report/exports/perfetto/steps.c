#include "report/exports/perfetto/parts.h"
#include "report/views/revisit.h"

struct step_writer {
    struct tracks *tracks;
    struct profile *profile;
    uint64_t count, start;
};

static void end_step(struct step_writer *writer, uint64_t time)
{
    if (!writer->count)
        return;
    tracks_open(
        writer->tracks,
        (struct track_event){
            "X", "step", "step", tracks_find(writer->tracks, "steps"), {writer->start, time}});
    json_number(&writer->tracks->json, "number", writer->count);
    tracks_close(writer->tracks);
}

static void advance(void *context, uint64_t time)
{
    (void)context;
    (void)time;
}

static void observe(void *context, const struct event *event)
{
    struct step_writer *writer = context;

    if (!revisit_begins_step(writer->profile, event))
        return;
    end_step(writer, event->record->time);
    writer->start = event->record->time;
    writer->count++;
}

void perfetto_write_steps(struct tracks *tracks, struct profile *profile)
{
    struct step_writer writer = {tracks, profile};
    struct replay *reading =
        profile->model.steps.count
            ? revisit_open(profile, (struct listener){advance, observe, &writer})
            : NULL;

    if (!reading)
        return;
    replay_update(reading);
    replay_free(reading);
    end_step(&writer, profile->model.steps.end_ns);
}
