#include "report/runs/profile.h"

#include "report/runs/notes.h"

static void advance(void *context, uint64_t time)
{
    model_advance(&((struct profile *)context)->model, time);
}

static void observe(void *context, const struct event *event)
{
    struct profile *profile = context;

    model_observe(&profile->model, event);
    rules_observe(&profile->tallies, &profile->model, event);
    if (profile->observer && event->type != EVENT_UNFREED)
        profile->observer(profile->observer_context, profile, event->record,
                          event->type == RECORD_UVM ? profile->model.unified.touched
                                                    : event->allocation);
}

struct profile *profile_open(const struct source *source, const struct cut *cut,
                             size_t chart_buckets)
{
    struct replay *replay = replay_open(source, cut);

    if (!replay)
        return NULL;

    struct profile *profile = ARENA_NEW(&replay->arena, struct profile);

    profile->source = *source;
    profile->source.path = replay->path;
    profile->replay = replay;
    profile->verdict.arena = &replay->arena;
    model_init(&profile->model, replay, chart_buckets);
    rules_begin(&profile->tallies, &replay->arena);
    replay->listener = (struct listener){advance, observe, profile};
    return profile;
}

void profile_update(struct profile *profile)
{
    replay_update(profile->replay);
}

void profile_finish(struct profile *profile)
{
    model_finish(&profile->model);
    model_release(&profile->model);
    replay_close(profile->replay);
    notes_write(&profile->verdict, &profile->model);
    rules_apply(&profile->tallies, &profile->model, &profile->verdict);
}

void profile_free(struct profile *profile)
{
    model_release(&profile->model);
    replay_free(profile->replay);
}
