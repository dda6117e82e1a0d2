#include "report/job/rules/exposure.h"
#include "report/job/rules/rule.h"

enum { LEAST_PERCENT = 10, FEWEST_CALLS_A_STEP = 4, FEWEST_CALLS = 20 };

/* A link's latency, and not its bandwidth, decides the time of a message smaller than this. */
enum { SMALL_BYTES = 256 << 10 };

/* While one rank exchanges, a shared GPU can work for another. Only its idle time can be saved. */
static uint64_t shared_idle_ns(const struct job *job)
{
    uint64_t least = UINT64_MAX;

    VEC_EACH(each, job->gpus) {
        const struct job_gpu *gpu = *each;
        double idle_share = gpu->busy_share < 0 ? 0 : 1 - gpu->busy_share;
        uint64_t loop_ns = since(gpu->from_unix_ns, gpu->to_unix_ns);

        if (gpu->is_shared)
            least = smaller(least, (uint64_t)(idle_share * (double)loop_ns));
    }
    return least;
}

static const char *title_of_large(struct verdict *verdict, const struct exposure *sum)
{
    if (sum->cause == EXPOSED_BY_LINE)
        return SAY("No computing hides the transfers of %s", sum->main->operation);
    return sum->cause == EXPOSED_BY_DDP ? "The GPU waits while DDP exchanges gradients"
                                        : "The GPU waits while FSDP moves weights and gradients";
}

static const char *evidence_for(struct verdict *verdict, const struct exposure *sum)
{
    uint64_t each = sum->bytes / sum->calls, timed = 0, ns = 0, exposed_ns = 0;
    double transfer_ns = 0;

    VEC_EACH(exchange, sum->exchanges) {
        transfer_ns += (*exchange)->transfer_ns * (double)(*exchange)->timed;
        timed += (*exchange)->timed;
        ns += (*exchange)->ns;
        exposed_ns += (*exchange)->exposed_ns;
    }
    return SAY("%s calls%s take %s each, without waiting for other ranks, and the GPU has no other "
               "work for %s of their time",
               COUNT(sum->calls), each ? SAY(" of %s", BYTES(each)) : "",
               TIME((uint64_t)(transfer_ns / (double)timed)), SHARE(exposed_ns, ns));
}

static void judge(struct verdict *verdict, const struct job *job, const struct exposure *sum)
{
    if (sum->calls < FEWEST_CALLS || sum->exposed_ns < sum->transfer_ns / 4)
        return;

    uint64_t each = sum->bytes / sum->calls, steps = sum->steps;
    bool is_small = sum->bytes && each < SMALL_BYTES;
    bool is_many = each && is_small && steps && sum->calls >= FEWEST_CALLS_A_STEP * steps;

    /* Waiting for a scalar is a part of the method. */
    if (is_small && !is_many)
        return;

    struct remedy remedy = is_many ? exposure_merging(sum) : exposure_shortening(sum, job);
    uint64_t saving = is_many ? remedy.saving_ns : smaller(remedy.saving_ns, shared_idle_ns(job));

    if (!job_rule_matters(job->busy.worst, saving, LEAST_PERCENT))
        return;
    verdict_add(verdict, (struct finding){
                             .stack = sum->main->stack,
                             .count = sum->calls,
                             .bytes = sum->bytes,
                             .has_saving = true,
                             .saving_ns = saving,
                             .step_ns = steps ? saving / steps : 0,
                             .title = is_many ? SAY("Each step makes %s calls of %s, of %s each",
                                                    COUNT(sum->calls / steps), sum->main->operation,
                                                    BYTES(each))
                                              : title_of_large(verdict, sum),
                             .evidence = evidence_for(verdict, sum),
                             .advice = remedy.advice,
                         });
}

void exposed_communication_rule(struct verdict *verdict, const struct job *job)
{
    struct exposure ddp = {EXPOSED_BY_DDP}, fsdp = {EXPOSED_BY_FSDP};

    VEC_EACH(each, job->exchanges) {
        enum exposure_cause cause = exposure_cause_of(*each);
        struct exposure own = {EXPOSED_BY_LINE};

        /* A framework's exchanges in set-up are no part of the cause. */
        if (!(*each)->is_split || ((*each)->exposed_ns && !(*each)->recurring_ns))
            continue;
        exposure_add(verdict->arena,
                     cause == EXPOSED_BY_DDP    ? &ddp
                     : cause == EXPOSED_BY_FSDP ? &fsdp
                                                : &own,
                     job, *each);
        judge(verdict, job, &own);
    }
    judge(verdict, job, &ddp);
    judge(verdict, job, &fsdp);
}
