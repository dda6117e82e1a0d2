/* How kernels, allocation sites and totals vary among the processes, and which ones stand out. */
#include "report/job/model.h"

#include <stdlib.h>

enum { SMALLEST_EXCESS_BYTES = 16 << 20 };

#define SMALLEST_EXCESS_NS (5 * NS_PER_MS)

/* Returns whether this process is the worst so far. */
static bool add_value(struct job *job, struct merged *merged, const struct rank *rank,
                      uint64_t value)
{
    VEC_PUSH(&job->arena, merged->values, value);
    merged->spread.total += value;
    if (merged->spread.worst && value <= merged->spread.most)
        return false;
    merged->spread.most = value;
    merged->spread.worst = rank;
    return true;
}

static uint64_t value_at(const struct merged *merged, size_t absent, size_t place)
{
    return place < absent ? 0 : merged->values.at[place - absent];
}

/* Of `among` processes, those that gave no value count as 0. */
static struct spread spread_among(size_t among, struct merged *merged)
{
    size_t count = merged->values.count, absent = since(count, among), all = count + absent;
    struct spread *spread = &merged->spread;

    if (!count)
        return *spread;
    qsort(merged->values.at, count, sizeof *merged->values.at, ascending);
    merged->processes = count;
    spread->least = value_at(merged, absent, 0);
    spread->lower_median = value_at(merged, absent, (all - 1) / 2);
    spread->median =
        spread->lower_median + (value_at(merged, absent, all / 2) - spread->lower_median) / 2;
    return *spread;
}

static struct spread finish_spread(const struct job *job, struct merged *merged)
{
    return spread_among(job->workers.count, merged);
}

static void add_kernel(struct job *job, const struct rank *rank, const struct rank_kernel *kernel)
{
    void **slot = map_text_slot(&job->kernels_by_symbol, &job->arena, kernel->symbol);

    if (!*slot) {
        *slot = ARENA_NEW(&job->arena, struct merged);
        VEC_PUSH(&job->arena, job->kernels, *slot);
    }

    struct merged *merged = *slot;

    merged->count += kernel->launches;
    if (add_value(job, merged, rank, kernel->ns))
        merged->kernel = *kernel;
}

static void add_site(struct job *job, const struct rank *rank, const struct rank_site *site,
                     const char *key)
{
    void **slot = map_text_slot(&job->sites_by_key, &job->arena, key);

    if (!*slot) {
        *slot = ARENA_NEW(&job->arena, struct merged);
        VEC_PUSH(&job->arena, job->sites, *slot);
    }

    struct merged *merged = *slot;

    merged->count += site->allocations;
    merged->bytes += site->bytes;
    merged->leaked_bytes += site->leaked_bytes;
    if (add_value(job, merged, rank, site->peak_bytes))
        merged->site = *site;
}

static void add(struct job *job, struct rank *rank, const struct rank_summary *summary)
{
    struct arena keys = {0};

    VEC_EACH(kernel, summary->kernels)
        add_kernel(job, rank, kernel);
    VEC_EACH(site, summary->sites)
        add_site(job, rank, site,
                 arena_format(&keys, "%d %s %s", site->memory, site->label, site->file));
    arena_free(&keys);
}

static void spread_totals(struct job *job)
{
    struct merged wall = {0}, busy = {0}, kernel_time = {0}, waiting = {0}, peak = {0};

    VEC_EACH(each, job->workers) {
        const struct rank *rank = *each;

        add_value(job, &wall, rank, rank->wall_ns);
        add_value(job, &busy, rank, rank->busy_ns);
        add_value(job, &kernel_time, rank, rank->kernel_ns);
        add_value(job, &waiting, rank, rank->waiting_ns);
        add_value(job, &peak, rank, rank->peak_bytes);
    }
    job->wall = finish_spread(job, &wall);
    job->busy = finish_spread(job, &busy);
    job->kernel_time = finish_spread(job, &kernel_time);
    job->waiting = finish_spread(job, &waiting);
    job->peak = finish_spread(job, &peak);
}

static void spread_steps(struct job *job)
{
    struct merged steps = {0}, step_time = {0}, exchange_time = {0};

    VEC_EACH(each, job->workers) {
        const struct rank *rank = *each;

        add_value(job, &exchange_time, rank, rank->recurring.exchange_ns);
        if (!rank->steps.count)
            continue;
        add_value(job, &steps, rank, rank->steps.count);
        add_value(job, &step_time, rank, rank->steps.median_ns);
        job->stepping++;
        job->step_busy_share +=
            (rank->steps.steady_busy_share - job->step_busy_share) / (double)job->stepping;
    }
    job->exchange_time = finish_spread(job, &exchange_time);
    job->steps = spread_among(job->stepping, &steps);
    job->step_time = spread_among(job->stepping, &step_time);
}

static bool stands_out(uint64_t value, const struct spread *spread, uint64_t smallest_excess)
{
    return since(spread->lower_median, value) > larger(spread->lower_median / 2, smallest_excess);
}

/* On a shared GPU, the same kernels may wait for no other process's turn, or for each one's. */
static bool exceeds_turns(const struct rank *rank, const struct spread *kernel_time)
{
    return !rank->gpu || !rank->gpu->is_shared ||
           rank->kernel_ns / rank->gpu->users.count > kernel_time->lower_median;
}

static void finish(struct job *job)
{
    VEC_EACH(merged, job->kernels)
        finish_spread(job, *merged);
    VEC_EACH(merged, job->sites)
        finish_spread(job, *merged);
    spread_totals(job);
    spread_steps(job);

    uint64_t least_ns = larger(SMALLEST_EXCESS_NS, job->wall.median / 100);

    VEC_EACH(each, job->workers) {
        struct rank *rank = *each;

        rank->is_slow = job->has_gpu_times &&
                        stands_out(rank->kernel_ns, &job->kernel_time, least_ns) &&
                        exceeds_turns(rank, &job->kernel_time);
        rank->is_large = stands_out(rank->peak_bytes, &job->peak, SMALLEST_EXCESS_BYTES);
    }
}

const struct job_analysis spreads_analysis = {add, finish};
