#include "report/job/rules/exposure.h"

/* Under one of these, Python's frames take the place of the reducer's in a stack. */
#define DDP_HOOKS "torch/distributed/algorithms/ddp_comm_hooks"

enum exposure_cause exposure_cause_of(const struct job_exchange *exchange)
{
    if (frames_mention(&exchange->stack->frames, "c10d::Reducer") ||
        frames_mention(&exchange->stack->frames, DDP_HOOKS))
        return EXPOSED_BY_DDP;
    return frames_mention(&exchange->stack->frames, "torch/distributed/fsdp") ||
                   frames_mention(&exchange->stack->frames, "torch/distributed/_composable/fsdp")
               ? EXPOSED_BY_FSDP
               : EXPOSED_BY_LINE;
}

static uint64_t transfer_part(const struct job *job, const struct job_exchange *exchange,
                              uint64_t ns)
{
    return (uint64_t)((1 - transfers_waiting_share(exchange)) * ratio(ns, job->workers.count));
}

void exposure_add(struct arena *arena, struct exposure *sum, const struct job *job,
                  const struct job_exchange *exchange)
{
    /* Hidden time is taken to lie in the main loop as much as exposed time does. */
    uint64_t loop_ns = scaled(exchange->ns, exchange->recurring_ns, exchange->exposed_ns);

    VEC_PUSH(arena, sum->exchanges, exchange);
    if (!sum->main || transfer_part(job, exchange, exchange->recurring_ns) >
                          transfer_part(job, sum->main, sum->main->recurring_ns))
        sum->main = exchange;
    sum->calls += exchange->count / exchange->ranks;
    sum->bytes += exchange->bytes / exchange->ranks;
    sum->steps = larger(sum->steps, exchange->steps / exchange->ranks);
    sum->transfer_ns += transfer_part(job, exchange, exchange->exposed_ns ? loop_ns : exchange->ns);
    sum->exposed_ns += transfer_part(job, exchange, exchange->recurring_ns);
}

struct remedy exposure_merging(const struct exposure *sum)
{
    return (struct remedy){
        scaled(sum->exposed_ns, sum->calls - sum->steps, sum->calls),
        sum->cause == EXPOSED_BY_DDP
            ? "Raise bucket_cap_mb in DistributedDataParallel, so that fewer calls move more."
        : sum->cause == EXPOSED_BY_FSDP
            ? "Shard larger units of the model, so that fewer calls move more."
        : sum->main->flags & EXCHANGE_IS_MPI
            ? "Pack the values into one buffer, and exchange that once in each step."
            : "Join the values in one buffer, or make the calls in one group."};
}

/* Only work that there is can hide a transfer. */
static struct remedy hiding(const struct exposure *sum, const struct job *job)
{
    return (struct remedy){
        smaller(sum->exposed_ns, job->busy.total / job->workers.count),
        sum->cause == EXPOSED_BY_FSDP
            ? "Prefetch the next units' weights, so that computing hides their transfer."
        : sum->main->flags & EXCHANGE_IS_MPI
            ? "Start the exchange with MPI's nonblocking form, launch the work that does not need "
              "its data, and wait after that."
        : frames_mention(&sum->main->stack->frames, "torch/distributed")
            ? "Pass async_op=True, and do the work that does not need the result before wait()."
            : "Give the exchange a stream of its own, beside work that does not need its data."};
}

/* Computing goes on hiding as much as it does now, so the half that goes is the exposed one. */
static struct remedy halving(const struct exposure *sum, const char *advice)
{
    return (struct remedy){smaller(sum->exposed_ns, sum->transfer_ns / 2), advice};
}

static struct remedy for_ddp(const struct exposure *sum)
{
    if (sum->main->is_float32 && !frames_mention(&sum->main->stack->frames, DDP_HOOKS))
        return halving(sum, "Halve the gradients: model.register_comm_hook(None, "
                            "bf16_compress_hook). That rounds them.");
    /* A batch under no_sync() hides nothing, so here the hidden time is halved too. */
    return (struct remedy){sum->exposed_ns / 2,
                           "Exchange the gradients of two batches at once, with the first under "
                           "no_sync(). That doubles the batch of an update."};
}

static struct exposure part_of(struct arena *arena, const struct exposure *sum,
                               const struct job *job, const char *operation)
{
    struct exposure part = {sum->cause};

    VEC_EACH(exchange, sum->exchanges)
        if (strcmp((*exchange)->operation, operation) == 0)
            exposure_add(arena, &part, job, *exchange);
    return part;
}

static bool is_near(double value, double wanted)
{
    return value > 0.75 * wanted && value < 1.25 * wanted;
}

/*
 * A gather's kernel does not tell its type, so the gathers are set against the reductions. A unit
 * has one of those in a step, and it is given the whole gradient where a gather is given a shard.
 */
static struct remedy for_fsdp(const struct exposure *sum, const struct job *job)
{
    struct arena arena = {0};
    struct exposure gathers = part_of(&arena, sum, job, "AllGather");
    struct exposure reductions = part_of(&arena, sum, job, "ReduceScatter");

    arena_free(&arena);
    if (!gathers.calls || !reductions.calls)
        return hiding(sum, job);
    if (reductions.main->is_float32 &&
        is_near(ratio(gathers.bytes, gathers.calls) * (double)gathers.main->members,
                ratio(reductions.bytes, reductions.calls)))
        return halving(sum, "Halve what moves: give FSDP a mixed-precision policy with "
                            "param_dtype=torch.bfloat16. Results round more coarsely.");
    if (!is_near(ratio(gathers.calls, reductions.calls), 2))
        return hiding(sum, job);

    uint64_t again = smaller(gathers.calls - reductions.calls, gathers.calls / 2);

    return (struct remedy){scaled(gathers.exposed_ns, again, gathers.calls),
                           "Keep the weights for the backward pass (reshard_after_forward=False), "
                           "so that they are gathered once. That takes more memory."};
}

struct remedy exposure_shortening(const struct exposure *sum, const struct job *job)
{
    if (sum->cause == EXPOSED_BY_DDP)
        return for_ddp(sum);
    return sum->cause == EXPOSED_BY_FSDP ? for_fsdp(sum, job) : hiding(sum, job);
}
