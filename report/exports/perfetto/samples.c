/* A frame's slice lasts for as long as consecutive samples have it, so its ends are estimates. */
#include "report/exports/perfetto/parts.h"
#include "report/symbols/names.h"
#include "report/views/flames.h"

struct charted_stack {
    VEC(const char *) names; /* outermost first */
};

struct charted_thread {
    uint64_t track;
    const struct charted_stack *open; /* NULL if nothing is */
    uint64_t until;
};

/* A library's function is one slice, wherever in it the samples fall. */
static const char *name_of(struct arena *arena, const struct frame *frame)
{
    if (frame->file && frame_is_users(frame))
        return frame_label(arena, frame);
    if (frame->function)
        return names_plain(arena, frame->function);
    return frame->module ? names_basename(frame->module) : "(unknown code)";
}

static const struct charted_stack *chart_of(struct perfetto_samples *samples, struct arena *arena,
                                            struct replay *replay,
                                            const struct record_host_sample *sample)
{
    const uint64_t key[] = {sample->stack, sample->state};
    void **slot = map_slot(&samples->by_stack, arena, key, sizeof key);

    if (*slot)
        return *slot;

    struct charted_stack *chart = *slot = ARENA_NEW(arena, struct charted_stack);
    const struct stack *stack = replay_stack(replay, sample->stack);
    const char *leaf =
        flames_activity_leaf(stack, activity_of(&stack->frames, (enum host_state)sample->state));

    for (size_t i = stack->frames.count; i-- > 0;)
        if (flames_keep(stack, frames_at(&stack->frames, i)))
            VEC_PUSH(arena, chart->names, name_of(arena, frames_at(&stack->frames, i)));
    if (leaf)
        VEC_PUSH(arena, chart->names, leaf);
    return chart;
}

static void write_edge(struct tracks *tracks, const char *phase, const char *name, uint64_t track,
                       uint64_t time)
{
    tracks_open(tracks, (struct track_event){phase, "sample", name, track, {time}});
    tracks_close(tracks);
}

/* Ends the frames that `next` lacks and begins those that it adds. It may be NULL. */
static void change(struct tracks *tracks, struct charted_thread *thread,
                   const struct charted_stack *next, uint64_t time)
{
    size_t old_depth = thread->open ? thread->open->names.count : 0,
           new_depth = next ? next->names.count : 0, shared = 0;

    while (shared < old_depth && shared < new_depth &&
           strcmp(thread->open->names.at[shared], next->names.at[shared]) == 0)
        shared++;
    for (size_t i = old_depth; i-- > shared;)
        write_edge(tracks, "E", thread->open->names.at[i], thread->track, time);
    for (size_t i = shared; i < new_depth; i++)
        write_edge(tracks, "B", next->names.at[i], thread->track, time);
    thread->open = next;
}

void perfetto_on_sample(struct perfetto_samples *samples, struct tracks *tracks,
                        struct replay *replay, const struct record_host_sample *sample)
{
    void **slot =
        map_slot(&samples->by_thread, &tracks->arena, &sample->thread, sizeof sample->thread);
    struct charted_thread *thread = *slot;

    if (!thread) {
        thread = *slot = ARENA_NEW(&tracks->arena, struct charted_thread);
        thread->track = tracks_find(tracks, sample->thread, "sampled");
        VEC_PUSH(&tracks->arena, samples->threads, thread);
    }
    /* A sample that is a little late leaves no hole. */
    if (sample->time > thread->until + sample->period)
        change(tracks, thread, NULL, thread->until);
    change(tracks, thread, chart_of(samples, &tracks->arena, replay, sample), sample->time);
    thread->until = smaller(sample->time + sample->period, replay->coverage.cut.to);
}

void perfetto_end_samples(struct perfetto_samples *samples, struct tracks *tracks)
{
    VEC_EACH(thread, samples->threads)
        change(tracks, *thread, NULL, (*thread)->until);
}
