#include "report/job/rules/rule.h"

enum { LEAST_PERCENT = 10, FEWEST_CALLS_A_STEP = 4, FEWEST_CALLS = 20 };

/* A link's latency, and not its bandwidth, decides the time of a message smaller than this. */
enum { SMALL_BYTES = 256 << 10 };

#define SHORTEST_NS (5 * NS_PER_MS)

static bool is_in(const struct stack *stack, const char *file)
{
    FRAMES_EACH(frame, stack->frames)
        if ((frame->file && strstr(frame->file, file)) ||
            (frame->function && strstr(frame->function, file)))
            return true;
    return false;
}

static const char *merging_advice(const struct job_exchange *exchange)
{
    if (is_in(exchange->stack, "c10d::Reducer"))
        return "Raise bucket_cap_mb in DistributedDataParallel, so that fewer calls move more.";
    if (is_in(exchange->stack, "torch/distributed/fsdp"))
        return "Shard larger units of the model, so that fewer calls move more.";
    return exchange->flags & EXCHANGE_IS_MPI
               ? "Pack the values into one buffer, and exchange that once in each step."
               : "Join the values in one buffer, or make the calls in one group.";
}

static const char *overlap_advice(const struct job_exchange *exchange)
{
    if (is_in(exchange->stack, "c10d::Reducer"))
        return "Accumulate gradients over several batches under no_sync(), or halve their size "
               "with "
               "bf16_compress_hook, which rounds them.";
    if (is_in(exchange->stack, "torch/distributed/fsdp"))
        return "Prefetch the next unit's weights, keep them after the forward pass "
               "(reshard_after_forward=False), or give each rank a larger batch.";
    if (exchange->flags & EXCHANGE_IS_MPI)
        return "Start the exchange with MPI's nonblocking form, launch the work that does not need "
               "its data, and wait after that.";
    return is_in(exchange->stack, "torch/distributed")
               ? "Pass async_op=True, and do the work that does not need the result before wait()."
               : "Give the exchange a stream of its own, beside work that does not need its data.";
}

/* Each figure is one rank's, on average. */
static void judge(struct verdict *verdict, const struct job *job,
                  const struct job_exchange *exchange, bool can_overlap)
{
    uint64_t exposed = (uint64_t)((1 - transfers_waiting_share(exchange)) *
                                  ratio(exchange->recurring_ns, job->workers.count));
    uint64_t calls = exchange->count / exchange->ranks, steps = exchange->steps / exchange->ranks;
    uint64_t each = exchange->count ? exchange->bytes / exchange->count : 0;
    bool is_many = each && each < SMALL_BYTES && steps && calls >= FEWEST_CALLS_A_STEP * steps;

    /* Waiting for a scalar is a part of the method, and only work that there is can hide a
     * transfer.
     */
    if (!exchange->is_split || exchange->exposed_ns < exchange->ns / 4 || calls < FEWEST_CALLS ||
        (!is_many && (!can_overlap || (exchange->bytes && each < SMALL_BYTES))))
        return;

    uint64_t saving = is_many ? scaled(exposed, calls - steps, calls)
                              : smaller(exposed, job->busy.total / job->workers.count);
    uint64_t active = job->busy.worst->active_ns;

    if (saving < larger(SHORTEST_NS, scaled(active, LEAST_PERCENT, 100)))
        return;
    verdict_add(
        verdict,
        (struct finding){
            .stack = exchange->stack,
            .count = calls,
            .bytes = exchange->bytes / exchange->ranks,
            .has_saving = true,
            .saving_ns = saving,
            .step_ns = steps ? saving / steps : 0,
            .title = is_many ? SAY("Each step makes %s calls of %s, of %s each",
                                   COUNT(calls / steps), exchange->operation, BYTES(each))
                             : SAY("No computing hides the transfers of %s", exchange->operation),
            .evidence = SAY("%s calls%s take %s each, without waiting for other ranks, and the GPU "
                            "has no other work for %s of their time",
                            COUNT(calls), each ? SAY(" of %s", BYTES(each)) : "",
                            TIME((uint64_t)exchange->transfer_ns),
                            SHARE(exchange->exposed_ns, exchange->ns)),
            .advice = is_many ? merging_advice(exchange) : overlap_advice(exchange),
        });
}

/* While one rank exchanges, a shared GPU can work for another. */
void exposed_communication_rule(struct verdict *verdict, const struct job *job)
{
    bool can_overlap = true;

    VEC_EACH(rank, job->workers)
        can_overlap &= !(*rank)->shares_gpu;
    VEC_EACH(exchange, job->exchanges)
        judge(verdict, job, *exchange, can_overlap);
}
