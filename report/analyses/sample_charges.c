#include "report/analyses/sample_charges.h"

/* A thread that waits on a lock is held up by one that runs, or else by whatever holds up the
 * first. */
static const struct record_host_sample *awaited(const struct host_threads *threads,
                                                const struct replay *replay,
                                                const struct record_host_sample *sample)
{
    const struct record_host_sample *best = sample;

    VEC_EACH(other, threads->active) {
        const struct record_host_sample *latest = &(*other)->latest;

        if (sample->state == THREAD_ON_LOCK && best->state != THREAD_RUNNING &&
            host_sample_is_recent(latest, sample->time) &&
            (latest->state == THREAD_RUNNING || latest->thread == replay->header.identity.pid))
            best = latest;
    }
    return best;
}

static struct charge *charge_of_sample(struct sample_charges *sampled, struct replay *replay,
                                       const struct record_host_sample *sample)
{
    const struct stack *stack = replay_stack(replay, sample->stack);

    if (!sample->stack && sample->state == THREAD_RUNNING)
        return NULL;

    struct charge **known =
        &SIDE_ENTRY(&replay->arena, sampled->by_stack, stack->id)->by_state[sample->state];

    if (!*known)
        *known = charges_find(sampled->threads->charges,
                              activity_of(&stack->frames, (enum host_state)sample->state), stack,
                              NULL, 0);
    return *known;
}

/* A framework's own thread works for the first one, which waits at the user's line meanwhile. */
static const struct record_host_sample *on_behalf(struct host_threads *threads,
                                                  struct replay *replay,
                                                  const struct record_host_sample *sample)
{
    const struct record_host_sample *first =
        &host_threads_find(threads, replay->header.identity.pid)->latest;
    const struct location *own = &replay_stack(replay, sample->stack)->line->location;
    const struct frame *waiting_at = replay_stack(replay, first->stack)->line->location.frame;

    return own->is_framework && !frame_is_users(own->frame) && first->state == THREAD_ON_LOCK &&
                   waiting_at && frame_is_users(waiting_at) &&
                   host_sample_is_recent(first, sample->time)
               ? first
               : NULL;
}

struct charge *sample_charges_find(struct sample_charges *sampled, struct replay *replay,
                                   const struct record_host_sample *sample)
{
    const struct record_host_sample *busy = awaited(sampled->threads, replay, sample);

    /* That lock stands for the GPU, so a thread that runs meanwhile is a bystander. */
    if (busy != sample && activity_framework_wait(&replay_stack(replay, sample->stack)->frames))
        busy = sample;

    const struct record_host_sample *served = on_behalf(sampled->threads, replay, busy);
    struct charge *own = charge_of_sample(sampled, replay, busy);

    if (!served || !own)
        return own;

    struct charge *callers = charge_of_sample(
        sampled, replay,
        &(struct record_host_sample){.state = busy->state == THREAD_RUNNING ? THREAD_RUNNING
                                                                            : served->state,
                                     .stack = served->stack});

    return own->activity == DOING_COMPILING && callers->activity != DOING_COMPILING ? own : callers;
}
