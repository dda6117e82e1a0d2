#include "report/views/revisit.h"

#include "report/replay/resume.h"

struct second_reading {
    struct revisit revisit;
    struct replay *replay;
    uint64_t end_ns; /* a trace that is still being written has grown since the first */
};

static void advance(void *context, uint64_t time)
{
    const struct second_reading *reading = context;

    if (reading->revisit.advance)
        reading->revisit.advance(reading->revisit.context, reading->replay, time);
}

static void observe(void *context, const struct event *event)
{
    const struct second_reading *reading = context;

    if (event->record->time <= reading->end_ns)
        reading->revisit.observe(reading->revisit.context, reading->replay, event);
}

static void carry_nothing(void *context, struct carry *carry, bool has_totals)
{
    (void)context;
    (void)carry;
    (void)has_totals;
}

static const char *resume(void *context)
{
    return resume_load(((struct second_reading *)context)->replay, carry_nothing);
}

bool revisit_play(const struct profile *profile, struct revisit revisit)
{
    struct cut cut = profile->replay->coverage.cut;

    cut.to = cut.to == UINT64_MAX ? 0 : cut.to;

    struct second_reading reading = {revisit, replay_open(&profile->source, &cut),
                                     profile->replay->end_ns};

    if (!reading.replay)
        return false;
    reading.replay->listener = (struct listener){advance, observe, resume, &reading};
    replay_update(reading.replay);
    advance(&reading, reading.end_ns);
    if (revisit.release)
        revisit.release(revisit.context);
    replay_free(reading.replay);
    return true;
}
