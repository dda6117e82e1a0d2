/* Tables across processes. */
#include "report/tables/table.h"

static bool any_lacks(const struct job *job, enum trace_loss what)
{
    VEC_EACH(rank, job->processes)
        if (what == LOSS_GPU ? (*rank)->lacks_gpu_work : (*rank)->lacks_allocations)
            return true;
    return false;
}

static struct cell rank_of(const struct rank *rank)
{
    return maybe(rank->number >= 0, (uint32_t)rank->number);
}

void table_job(struct table *table, const struct job *job)
{
    const struct rank *first = (job->workers.count ? job->workers : job->processes).at[0];
    bool is_complete = !job->missing.count;
    struct map seen = {0};
    size_t hosts = 0;

    VEC_EACH(rank, job->processes) {
        void **slot = map_text_slot(&seen, table->arena, (*rank)->host);

        hosts += !*slot;
        *slot = *rank;
        is_complete &= (*rank)->is_complete;
    }
    table_put(table, "program", AS_TEXT, text(first->program));
    table_put(table, "size", AS_COUNT, maybe(job->ranks, job->ranks));
    table_put(table, "traced_ranks", AS_COUNT, maybe(job->ranks, job->ranks - job->missing.count));
    table_put(table, "processes", AS_COUNT, number(job->processes.count));
    table_put(table, "hosts", AS_COUNT, number(hosts));
    table_put(table, "simulated", AS_FLAG, flag(first->is_simulated));
    table_put(table, "complete", AS_FLAG, flag(is_complete));
    table_put(table, "awaited_rank", AS_ID, job->awaited ? rank_of(job->awaited) : maybe(false, 0));
    table_put(table, "suppressed_findings", AS_COUNT, number(job->verdict.suppressed));
}

void table_missing_ranks(struct table *table, const struct job *job)
{
    TABLE_COLUMNS(table, {"rank", "Missing ranks", AS_ID});
    VEC_EACH(rank, job->missing)
        TABLE_ROW(table, 0, number(*rank));
}

void table_remarks(struct table *table, const struct job *job)
{
    TABLE_COLUMNS(table, {"remark", "Remarks"});
    VEC_EACH(remark, job->remarks)
        TABLE_ROW(table, 0, text(*remark));
}

static void put_spread(struct table *table, const char *key, enum unit unit, bool is_known,
                       const struct spread *spread)
{
    struct arena *arena = table->arena;

    table_put(table, arena_format(arena, "%s.min", key), unit, maybe(is_known, spread->least));
    table_put(table, arena_format(arena, "%s.median", key), unit, maybe(is_known, spread->median));
    table_put(table, arena_format(arena, "%s.max", key), unit, maybe(is_known, spread->most));
    table_put(table, arena_format(arena, "%s.worst", key), AS_TEXT,
              text(is_known ? spread->worst->name : NULL));
}

void table_spread(struct table *table, const struct job *job)
{
    bool any = job->workers.count;

    put_spread(table, "wall_ns", AS_TIME, any, &job->wall);
    put_spread(table, "gpu_busy_ns", AS_TIME, job->has_gpu_times, &job->busy);
    put_spread(table, "waiting_ns", AS_TIME, any && job->waiting.worst->saw_calls, &job->waiting);
    put_spread(table, "peak_bytes", AS_BYTES, any, &job->peak);
    table->is_incomplete = any_lacks(job, LOSS_GPU) || any_lacks(job, LOSS_MEMORY);
    if (!any)
        table->rows.count = 0;
}

void table_job_steps(struct table *table, const struct job *job)
{
    table_put(table, "count", AS_COUNT, number(job->steps.lower_median));
    table_put(table, "median_ns", AS_TIME, number(job->step_time.median));
    table_put(table, "min_median_ns", AS_TIME, number(job->step_time.least));
    table_put(table, "max_median_ns", AS_TIME, number(job->step_time.most));
    table_put(table, "gpu_busy_share", AS_SHARE, real(true, job->step_busy_share));
    table_put(table, "processes", AS_COUNT, number(job->stepping));
    if (2 * job->stepping <= job->workers.count)
        table->rows.count = 0;
}

void table_job_gpus(struct table *table, const struct job *job)
{
    TABLE_COLUMNS(table, {"host", "GPUs"}, {"device", "GPU", AS_ID},
                  {"processes", "processes", AS_COUNT}, {"shared", "shared", AS_FLAG},
                  {"busy_share", "busy", AS_SHARE});
    table->is_estimated = true;
    table->is_incomplete = any_lacks(job, LOSS_GPU);
    table->footnote = "Busy is the share of sampled moments in the main loop at which any process "
                      "had work there.";
    VEC_EACH(gpu, job->gpus)
        TABLE_ROW(table, 0, text((*gpu)->host), number((*gpu)->ordinal),
                  number((*gpu)->users.count), flag((*gpu)->is_shared),
                  real((*gpu)->busy_share >= 0, (*gpu)->busy_share));
}

void table_ranks(struct table *table, const struct job *job)
{
    TABLE_COLUMNS(table, {NULL, "Processes, heaviest first"}, {"rank", NULL, AS_ID},
                  {"pid", NULL, AS_ID}, {"program"}, {"host", "host"}, {"gpus", "GPU"},
                  {"wall_ns", "wall", AS_TIME}, {"gpu_busy_ns", "GPU busy", AS_TIME},
                  {"waiting_ns", "waiting", AS_TIME}, {"peak_bytes", "peak", AS_BYTES},
                  {"ending", "ending"}, {"outlier", NULL, AS_FLAG});
    table->is_incomplete = any_lacks(job, LOSS_GPU) || any_lacks(job, LOSS_MEMORY);
    VEC_EACH(each, job->processes) {
        const struct rank *rank = *each;

        TABLE_ROW(table, job->has_gpu_times ? rank->busy_ns : rank->peak_bytes, text(rank->name),
                  rank_of(rank), number(rank->pid), text(rank->program), text(rank->host),
                  text(rank->gpus), number(rank->wall_ns), maybe(rank->saw_gpu, rank->busy_ns),
                  maybe(rank->saw_calls, rank->waiting_ns), number(rank->peak_bytes),
                  text(rank->ending), number(rank->is_slow || rank->is_large))
            ->is_dull = job->ranks && rank->number < 0 && !rank->is_active;
    }
}

/* "0-2, 4, 7-63", up to a length that a table can show. */
static const char *members_words(struct arena *arena, const rank_list *group)
{
    enum { LONGEST = 200 };
    const char *words = "";
    size_t first = 0;

    for (size_t last; first < group->count && strlen(words) < LONGEST; first = last + 1) {
        const struct rank *rank = group->at[first];

        for (last = first; rank->number >= 0 && last + 1 < group->count &&
                           group->at[last + 1]->number <= group->at[last]->number + 1;)
            last++;
        words =
            arena_format(arena, "%s%s%s", words, first ? ", " : "",
                         rank->number < 0 ? rank->name : arena_format(arena, "%d", rank->number));
        if (group->at[last]->number > rank->number)
            words = arena_format(arena, "%s-%d", words, group->at[last]->number);
    }
    return first < group->count
               ? arena_format(arena, "%s and %s more", words, COUNT(group->count - first))
               : words;
}

void table_rank_groups(struct table *table, const struct job *job)
{
    enum { FEW_RANKS = 10 };

    TABLE_COLUMNS(table, {"ranks", "Ranks that behave alike, each on average"},
                  {"processes", "count", AS_COUNT}, {"gpu_busy_ns", "GPU busy", AS_TIME},
                  {"host_ns", "host work", AS_TIME}, {"exchange_ns", "MPI, NCCL", AS_TIME},
                  {"peak_bytes", "peak", AS_BYTES});
    table->is_incomplete = any_lacks(job, LOSS_GPU) || any_lacks(job, LOSS_MEMORY);
    table->is_dull = job->workers.count <= FEW_RANKS;
    VEC_EACH(group, job->groups) {
        uint64_t busy = 0, host = 0, exchange = 0, peak = 0, count = group->count;

        VEC_EACH(rank, *group) {
            busy += (*rank)->busy_ns;
            host += (*rank)->recurring.host_ns;
            exchange += (*rank)->exchange_ns;
            peak += (*rank)->peak_bytes;
        }
        TABLE_ROW(table, (busy + host) / count, text(members_words(table->arena, group)),
                  number(count), maybe(job->has_gpu_times, busy / count),
                  maybe(job->has_gpu_times, host / count),
                  maybe(job->has_gpu_times, exchange / count), number(peak / count));
    }
}

void table_job_kernels(struct table *table, const struct job *job)
{
    TABLE_COLUMNS(table, {"short_name", "Kernels, time per process"}, {"name"},
                  {"launches", "launches", AS_COUNT}, {"total_ns", "total", AS_TIME},
                  {"min_ns", "min", AS_TIME}, {"median_ns", "median", AS_TIME},
                  {"max_ns", "max", AS_TIME}, {NULL, "worst"}, {"worst_rank", NULL, AS_ID},
                  {"worst_pid", NULL, AS_ID}, {"processes", NULL, AS_COUNT},
                  {"stack", NULL, AS_STACK});
    table->is_measured = job->has_gpu_times || job->kernels.count;
    table->is_incomplete = any_lacks(job, LOSS_GPU) || !job->has_gpu_times;
    VEC_EACH(each, job->kernels) {
        const struct merged *merged = *each;
        const struct spread *time = &merged->spread;

        TABLE_ROW(table, time->total, text(merged->kernel.short_name), text(merged->kernel.name),
                  number(merged->count), number(time->total), number(time->least),
                  number(time->median), number(time->most), text(time->worst->name),
                  rank_of(time->worst), number(time->worst->pid), number(merged->processes),
                  stack_cell(merged->kernel.stack));
    }
}

void table_job_sites(struct table *table, const struct job *job)
{
    TABLE_COLUMNS(table, {"site", "Allocation sites, peak per process"}, {"memory", "memory"},
                  {"allocations", "count", AS_COUNT}, {"bytes", NULL, AS_BYTES},
                  {"leaked_bytes", NULL, AS_BYTES}, {"min_peak_bytes", "min", AS_BYTES},
                  {"median_peak_bytes", "median", AS_BYTES}, {"max_peak_bytes", "max", AS_BYTES},
                  {NULL, "worst"}, {"worst_rank", NULL, AS_ID}, {"worst_pid", NULL, AS_ID},
                  {"processes", NULL, AS_COUNT}, {"stack", NULL, AS_STACK});
    table->is_incomplete = any_lacks(job, LOSS_MEMORY);
    VEC_EACH(each, job->sites) {
        const struct merged *merged = *each;
        const struct spread *peak = &merged->spread;

        TABLE_ROW(table, peak->most, text(merged->site.label),
                  text(memory_names[merged->site.memory]), number(merged->count),
                  number(merged->bytes), number(merged->leaked_bytes), number(peak->least),
                  number(peak->median), number(peak->most), text(peak->worst->name),
                  rank_of(peak->worst), number(peak->worst->pid), number(merged->processes),
                  stack_cell(merged->site.stack));
    }
}
