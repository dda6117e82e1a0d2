#include "report/views/revisit.h"

struct replay *revisit_open(const struct profile *profile, struct listener listener)
{
    struct cut cut = profile->replay->coverage.cut;

    cut.to = cut.to == UINT64_MAX ? 0 : cut.to;

    struct replay *replay = replay_open(&profile->source, &cut);

    if (replay)
        replay->listener = listener;
    return replay;
}

bool revisit_begins_step(struct profile *profile, const struct event *event)
{
    const struct steps *steps = &profile->model.steps;
    const struct record *record = event->record;

    if (!steps->count || !event->counts || record->time < steps->start_ns ||
        record->time > steps->end_ns)
        return false;
    if (event->type == RECORD_KERNEL)
        return kernels_shape(&profile->replay->kernels, record->kernel.shape)->kernel->short_name ==
               steps->marked_by;

    const struct scope *scope = event->type == RECORD_RANGE && !record->range.is_end
                                    ? scopes_find(&profile->replay->scopes, record->range.scope)
                                    : NULL;

    return scope && scope->label == steps->marked_by;
}
