#include "report/job/rank_exchanges.h"

static void add_totals(struct rank *rank, const struct model *model)
{
    VEC_EACH(each, model->account.entries) {
        const struct entry *entry = *each;

        if (entry->activity != DOING_MPI && entry->activity != DOING_COMMUNICATION &&
            entry->activity != DOING_RANK_WAIT)
            continue;

        /* With no steps to tell, one call is taken to wait for the others to finish setting up. */
        const struct call_totals *call = entry->charges.at[0]->call;
        uint64_t set_up =
            call && !model->steps.count ? scaled(call->longest_ns, entry->ns, call->ns) : 0;

        rank->exchange_ns += entry->ns;
        rank->recurring.exchange_ns += since(set_up, entry->recurring_ns);
    }
}

static struct entered_call call_of(struct replay *replay, const struct record_exchange_start *start)
{
    const struct record_exchange *exchange = replay_exchange(replay, start->exchange);

    return (struct entered_call){
        catalog_string_or(&replay->catalog, exchange->operation, "(unnamed)"),
        replay_stack(replay, exchange->stack),
        exchange->flags,
        exchange->communicator,
        start->sequence,
        start->bytes};
}

static void add_progress(struct arena *arena, struct rank_summary *summary, struct replay *replay,
                         const struct communicator_progress *progress)
{
    VEC_PUSH(arena, summary->communicators,
             (struct rank_communicator){progress->identity, progress->members, progress->entered});
    for (size_t i = 0; i < communicator_kept(progress); i++)
        if (progress->latest[i].sequence)
            VEC_PUSH(arena, summary->latest_calls, call_of(replay, &progress->latest[i]));
}

static const struct stack *last_seen_at(const struct model *model)
{
    const struct host_threads *threads = &model->idle.threads;

    VEC_EACH(thread, threads->by_place)
        if (*thread && (*thread)->id == model->replay->header.identity.pid &&
            (*thread)->latest.stack)
            return replay_stack(model->replay, (*thread)->latest.stack);
    return NULL;
}

/* Once recording has been switched off, the trace does not show how far the process got. */
void rank_exchanges_locate(struct arena *arena, struct rank_summary *summary,
                           const struct model *model)
{
    struct replay *replay = model->replay;
    struct rank *rank = &summary->rank;
    const struct record_exchange_start *unfinished =
        last_exchanges_unfinished(&model->last_exchanges, replay);

    if (!replay->coverage.is_recording)
        return;
    VEC_EACH(progress, model->last_exchanges.communicators)
        if ((*progress)->identity && (*progress)->entered)
            add_progress(arena, summary, replay, *progress);
    rank->last_seen_at = last_seen_at(model);
    if (unfinished && (rank->is_running || rank->has_failed)) {
        rank->unfinished = call_of(replay, unfinished);
        rank->unfinished_ns = since(unfinished->time, replay->end_ns);
    }
}

void rank_exchanges_find(struct arena *arena, struct rank_summary *summary,
                         const struct model *model)
{
    add_totals(&summary->rank, model);
    VEC_EACH(row, model->exchanges.rows)
        VEC_PUSH(arena, summary->exchanges,
                 (struct rank_exchange){*row,
                                        waiting_exposed(&model->account, &model->exchanges, *row),
                                        (*row)->kernel && strstr((*row)->kernel->name, "_f32")});
    rank_exchanges_locate(arena, summary, model);
}
