#include "report/runs/profile.h"

#include "report/replay/resume.h"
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

static void carry_state(void *context, struct carry *carry, bool has_totals)
{
    struct profile *profile = context;

    model_carry(&profile->model, carry, has_totals);
    if (has_totals)
        rules_carry(&profile->tallies, &profile->model, carry);
}

static const char *resume(void *context)
{
    struct profile *profile = context;
    const char *fault = resume_load(profile->replay, carry_state);

    if (fault) {
        model_release(&profile->model);
        model_init(&profile->model, profile->replay, profile->model.memory.chart.capacity);
        rules_begin(&profile->tallies, &profile->replay->arena);
    }
    return fault;
}

void profile_save(struct profile *profile, struct carry *carry)
{
    resume_save(profile->replay, carry_state, carry);
}

struct profile *profile_of(struct replay *replay, size_t chart_buckets)
{
    struct profile *profile = ARENA_NEW(&replay->arena, struct profile);

    profile->replay = replay;
    profile->verdict.arena = &replay->arena;
    model_init(&profile->model, replay, chart_buckets);
    rules_begin(&profile->tallies, &replay->arena);
    replay->listener = (struct listener){advance, observe, resume, profile};
    return profile;
}

struct profile *profile_open(const struct source *source, const struct cut *cut,
                             size_t chart_buckets)
{
    struct replay *replay = replay_open(source, cut);

    if (!replay)
        return NULL;

    struct profile *profile = profile_of(replay, chart_buckets);

    profile->source = *source;
    profile->source.path = replay->path;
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
