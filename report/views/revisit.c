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

static bool is_marker(struct profile *profile, const struct record *record)
{
    const struct steps *steps = &profile->model.steps;
    struct replay *replay = profile->replay;

    if (record->type == RECORD_KERNEL)
        return SIDE_READ(steps->by_kernel,
                         kernels_shape(&replay->kernels, record->kernel.shape)->kernel->index)
                   ->name == steps->marked_by;

    const struct scope *scope = record->type == RECORD_RANGE && !record->range.is_end
                                    ? scopes_find(&replay->scopes, record->range.scope)
                                    : NULL;

    return scope && SIDE_READ(steps->by_scope, scope->index)->name == steps->marked_by;
}

bool revisit_begins_step(struct profile *profile, const struct event *event, uint64_t *last_launch)
{
    const struct steps *steps = &profile->model.steps;
    const struct record *record = event->record;

    if (!steps->count || !event->counts || event->type != record->type ||
        !is_marker(profile, record))
        return false;
    if (record->type == RECORD_KERNEL) {
        /* A graph is launched whole, so no step ends inside it. */
        if ((record->kernel.flags & WORK_IN_GRAPH) && *last_launch == record->kernel.correlation)
            return false;
        *last_launch = record->kernel.correlation;
    }
    return record->time >= steps->start_ns && record->time <= steps->end_ns;
}
