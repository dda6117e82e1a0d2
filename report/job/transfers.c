/*
 * How much of an exchange's time is its transfer. Calls are matched by their order, and never by a
 * clock: the rank that spends least time in a call came last, and that time is about the transfer.
 *
 * The rank with the least time in all gives the total. The sampled calls then tell how much of even
 * its time went on waiting, as when the ranks take turns at being late.
 */
#include "report/job/model.h"

/* The same call on each rank that sampled it. */
struct matched_call {
    uint64_t least_ns, most_ns, ranks;
};

static void key_of(const struct exchange_row *row, uint64_t key[static 4])
{
    const char *label = row->stack->line->label;
    uint64_t each = row->count ? row->bytes / row->count : 0;

    key[0] = XXH3_64bits(row->operation, strlen(row->operation));
    key[1] = row->communicator;

    key[2] = XXH3_64bits(label, strlen(label));
    /* Between neighbours, a much larger message is another transfer. */
    key[3] = row->flags & EXCHANGE_IS_COLLECTIVE ? 0 : (uint64_t)__builtin_clzll(each | 1) / 2;
}

static void add_sample(struct job *job, const struct exchange_sample *sample)
{
    void **slot = map_slot(&job->calls_by_key, &job->arena, &sample->key, sizeof sample->key);
    struct matched_call *call =
        *slot ? *slot : (*slot = ARENA_NEW(&job->arena, struct matched_call));

    call->least_ns = call->ranks++ ? smaller(call->least_ns, sample->ns) : sample->ns;
    call->most_ns = larger(call->most_ns, sample->ns);
}

static void take_as_quickest(struct job_exchange *exchange, const struct exchange_row *row)
{
    exchange->quickest_ns = ratio(row->ns, row->timed);
    exchange->sample_count = smaller(row->samples.count, EXCHANGE_SAMPLES);
    for (size_t i = 0; i < exchange->sample_count; i++)
        exchange->samples[i] = row->samples.at[i];
}

static void add_exchange(struct job *job, const struct rank *rank, const struct rank_exchange *own)
{
    const struct exchange_row *row = own->row;
    uint64_t key[4];

    key_of(row, key);

    void **slot = map_slot(&job->exchanges_by_key, &job->arena, key, sizeof key);

    if (!*slot) {
        *slot = ARENA_NEW(&job->arena, struct job_exchange);
        VEC_PUSH(&job->arena, job->exchanges, *slot);
    }

    struct job_exchange *exchange = *slot;

    if (!exchange->ranks++) {
        exchange->operation = row->operation;
        exchange->stack = row->stack;
        exchange->flags = row->flags;
        exchange->members = row->members;
        exchange->is_float32 = own->is_float32;
        take_as_quickest(exchange, row);
    } else if (ratio(row->ns, row->timed) < exchange->quickest_ns) {
        take_as_quickest(exchange, row);
    }
    exchange->count += row->count;
    exchange->bytes += row->bytes;
    exchange->timed += row->timed;
    exchange->ns += row->ns;
    exchange->exposed_ns += own->exposed.ns;
    exchange->recurring_ns += own->exposed.recurring_ns;
    exchange->steps += rank->recurring.steps;
    VEC_EACH(sample, row->samples)
        add_sample(job, sample);
}

static void add(struct job *job, struct rank *rank, const struct rank_summary *summary)
{
    VEC_EACH(own, summary->exchanges)
        if (exchange_row_waits(own->row))
            add_exchange(job, rank, own);
}

static void settle(const struct job *job, struct job_exchange *exchange)
{
    double mean = ratio(exchange->ns, exchange->timed);
    uint64_t least = 0, own = 0, matched = 0, uneven = 0;

    for (size_t i = 0; i < exchange->sample_count; i++) {
        const struct exchange_sample *sample = &exchange->samples[i];
        const struct matched_call *call =
            map_find(&job->calls_by_key, &sample->key, sizeof sample->key);

        if (call->ranks < 2)
            continue;
        least += call->least_ns;
        own += sample->ns;
        matched++;
        uneven += (double)(call->most_ns - call->least_ns) > (mean - exchange->quickest_ns) / 2;
    }
    exchange->is_split = exchange->ranks > 1 || matched;
    exchange->transfer_ns = exchange->quickest_ns * (own ? ratio(least, own) : 1);
    exchange->has_uneven_share = matched;
    exchange->uneven_share = ratio(uneven, matched);
}

static void finish(struct job *job)
{
    VEC_EACH(exchange, job->exchanges)
        settle(job, *exchange);
}

double transfers_waiting_share(const struct job_exchange *exchange)
{
    double share = 1 - exchange->transfer_ns * ratio(exchange->timed, exchange->ns);

    return exchange->is_split && exchange->ns && share > 0 ? share : 0;
}

/* An early rank can send this much unasked. An all-reduce needs the last rank's data first. */
bool transfers_were_buffered(const struct job_exchange *exchange)
{
    enum { MPI_EAGER_BYTES = 64 << 10, NCCL_BUFFER_BYTES = 8 << 20 };
    uint64_t most = exchange->flags & EXCHANGE_IS_MPI ? MPI_EAGER_BYTES : NCCL_BUFFER_BYTES;

    return transfers_waiting_share(exchange) > 0.5 && exchange->bytes <= most * exchange->count &&
           !strcasestr(exchange->operation, "allreduce");
}

void transfers_split(const struct job *job, struct exchange_row *row)
{
    uint64_t key[4];

    key_of(row, key);

    const struct job_exchange *exchange = map_find(&job->exchanges_by_key, key, sizeof key);

    row->is_split = exchange && exchange->is_split && exchange_row_waits(row);
    row->flags |= row->is_split && transfers_were_buffered(exchange) ? ROW_WAS_BUFFERED : 0;
    row->wait_ns =
        row->is_split ? since((uint64_t)(exchange->transfer_ns * (double)row->timed), row->ns) : 0;
}

const struct job_analysis transfers_analysis = {add, finish};
