#include "report/exports/perfetto/parts.h"
#include "report/views/revisit.h"

struct step_writer {
    struct tracks *tracks;
    struct profile *profile;
    uint64_t count, start, last_launch;
};

static void end_step(struct step_writer *writer, uint64_t time)
{
    if (!writer->count)
        return;
    tracks_open(writer->tracks,
                (struct track_event){"X",
                                     "step",
                                     "step",
                                     tracks_find(writer->tracks, NO_THREAD, "steps"),
                                     {writer->start, time}});
    /* Under --keep, the first steps are gone. */
    if (!writer->profile->replay->digested_ns)
        json_number(&writer->tracks->json, "number", writer->count);
    tracks_close(writer->tracks);
}

static void observe(void *context, struct replay *reading, const struct event *event)
{
    struct step_writer *writer = context;

    (void)reading;
    if (!steps_begin_with(&writer->profile->model.steps, writer->profile->replay, event,
                          &writer->last_launch))
        return;
    end_step(writer, event->record->time);
    writer->start = event->record->time;
    writer->count++;
}

void perfetto_write_steps(struct tracks *tracks, struct profile *profile)
{
    struct step_writer writer = {tracks, profile};

    if (profile->model.steps.count &&
        revisit_play(profile, (struct revisit){NULL, observe, &writer}))
        end_step(&writer, profile->model.steps.end_ns);
}
