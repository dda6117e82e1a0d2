/*
 * Which process the others wait for. An exchange itself costs every rank alike, so the one that
 * spends least time in exchanges is the one that comes last.
 */
#include "report/job/model.h"

#define SMALLEST_EXCESS_NS (5 * NS_PER_MS)

static void finish(struct job *job)
{
    if (job->workers.count < 2 || !job->has_gpu_times)
        return;

    const struct rank *last = job->workers.at[0];
    uint64_t total = 0;

    VEC_EACH(rank, job->workers) {
        total += (*rank)->exchange_ns;
        last = (*rank)->exchange_ns < last->exchange_ns ? *rank : last;
    }

    uint64_t others = (total - last->exchange_ns) / (job->workers.count - 1);

    job->others_exchange_ns = others;
    if (others - last->exchange_ns >= larger(last->active_ns / 10, SMALLEST_EXCESS_NS) &&
        others >= 2 * last->exchange_ns)
        job->awaited = last;
}

const struct job_analysis awaited_analysis = {.finish = finish};
