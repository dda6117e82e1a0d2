#include "report/analyses/last_exchanges.h"

static struct communicator_progress *progress_of(struct last_exchanges *last, struct arena *arena,
                                                 uint64_t identity)
{
    void **slot = map_slot(&last->by_identity, arena, &identity, sizeof identity);

    if (!*slot) {
        struct communicator_progress *made = *slot = ARENA_NEW(arena, struct communicator_progress);

        made->identity = identity;
        VEC_PUSH(arena, last->communicators, made);
    }
    return *slot;
}

static void keep(struct last_exchanges *last, struct replay *replay,
                 const struct record_exchange_start *start)
{
    const struct record_exchange *exchange = replay_exchange(replay, start->exchange);
    struct communicator_progress *progress =
        progress_of(last, &replay->arena, exchange->communicator);

    progress->members = exchange->members;
    progress->entered = larger(progress->entered, start->sequence);
    progress->latest[progress->starts++ % KEPT_STARTS] = *start;
}

/* Returns whether the thread was in a call that began by then. */
static bool leave(struct last_exchanges *last, uint64_t thread, uint64_t time,
                  struct record_exchange_start *left)
{
    VEC_EACH(open, last->open) {
        if (open->thread == thread && open->time <= time) {
            *left = *open;
            *open = last->open.at[--last->open.count];
            return true;
        }
    }
    return false;
}

static void on_start(struct last_exchanges *last, struct replay *replay,
                     const struct record_exchange_start *start)
{
    bool is_mpi = replay_exchange(replay, start->exchange)->flags & EXCHANGE_IS_MPI;

    if (!is_mpi || start->sequence)
        keep(last, replay, start);
    if (!is_mpi)
        return;
    leave(last, start->thread, start->time, &(struct record_exchange_start){0});
    VEC_PUSH(&replay->arena, last->open, *start);
}

/* The first collective of an MPI communicator gets its number only once it has returned. */
static void on_call(struct last_exchanges *last, struct replay *replay,
                    const struct record_call *call)
{
    struct record_exchange_start start;

    if (leave(last, call->thread, call->time, &start) && !start.sequence && call->sequence)
        keep(last, replay,
             &(struct record_exchange_start){.time = call->time,
                                             .exchange = call->exchange,
                                             .sequence = call->sequence,
                                             .bytes = call->bytes});
}

/* A group's one kernel may serve several communicators, so it finishes all calls made before it. */
static void on_kernel(struct last_exchanges *last, const struct event *event)
{
    if (event->record->kernel.exchange || (event->counts && event->work.is_exchange))
        last->finished_until = larger(last->finished_until, event->work.launched);
}

static void observe(void *state, struct replay *replay, const struct event *event)
{
    if (event->type == RECORD_EXCHANGE_START)
        on_start(state, replay, &event->record->exchange_start);
    else if (event->type == RECORD_KERNEL)
        on_kernel(state, event);
    else if (event->record->call.api == API_MPI)
        on_call(state, replay, &event->record->call);
}

static const struct record_exchange_start *earlier(const struct record_exchange_start *first,
                                                   const struct record_exchange_start *second)
{
    return first && first->time <= second->time ? first : second;
}

const struct record_exchange_start *last_exchanges_unfinished(const struct last_exchanges *last,
                                                              struct replay *replay)
{
    const struct record_exchange_start *earliest = NULL;

    VEC_EACH(open, last->open)
        earliest = earlier(earliest, open);
    VEC_EACH(progress, last->communicators) {
        for (size_t i = 0; i < communicator_kept(*progress); i++) {
            const struct record_exchange_start *start = &(*progress)->latest[i];
            const struct record_exchange *exchange = replay_exchange(replay, start->exchange);

            /* With one member, or nothing to move, NCCL launches no kernel. */
            if (!(exchange->flags & EXCHANGE_IS_MPI) && exchange->members != 1 && start->bytes &&
                start->time > last->finished_until)
                earliest = earlier(earliest, start);
        }
    }
    return earliest;
}

static void carry_progress(struct carry *carry, struct last_exchanges *last,
                           struct communicator_progress *progress)
{
    CARRY(carry, communicator, .identity = &progress->identity);
    progress = progress_of(last, carry->arena, progress->identity);
    CARRY(carry, communicator, .members = &progress->members, .entered = &progress->entered,
          .starts = &progress->starts);
    CARRY_LIST(carry, communicator.latest, i, communicator_kept(progress), KEPT_STARTS, NULL)
        CARRY_EVENT(carry, started_exchange.start, progress->latest[i]);
}

static void carry_state(struct carry *carry, void *state, struct replay *replay)
{
    struct last_exchanges *last = state;

    (void)replay;
    CARRY(carry, last_exchanges, .finished_until = &last->finished_until);
    CARRY_EACH(carry, last_exchanges.communicators, last->communicators, index)
        carry_progress(carry, last,
                       carry->is_loading ? &(struct communicator_progress){0}
                                         : last->communicators.at[index]);
    CARRY_VEC(carry, last_exchanges.open, last->open, open)
        CARRY_EVENT(carry, started_exchange.start, *open);
}

const struct analysis last_exchanges_analysis = {
    ON(RECORD_KERNEL) | ON(RECORD_CALL) | ON(RECORD_EXCHANGE_START), observe,
    .name = "last exchanges", .carry = carry_state, .own_types = ON(RECORD_EXCHANGE_START)};
