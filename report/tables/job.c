/* Tables across processes. */
#include "report/tables/table.h"

static bool any_lacks(const struct job *job, enum trace_loss what)
{
    VEC_EACH(profile, job->run->profiles)
        if (replay_lacks((*profile)->replay, what))
            return true;
    return false;
}

static struct cell rank_of(const struct rank *rank)
{
    return maybe(rank->number >= 0, (uint32_t)rank->number);
}

void table_job(struct table *table, const struct job *job)
{
    const struct trace_identity *first =
        &(job->active.count ? job->active.at : job->run->profiles.at)[0]->replay->header.identity;
    bool is_complete = !job->missing.count;
    struct map seen = {0};
    size_t hosts = 0;

    VEC_EACH(profile, job->run->profiles) {
        void **slot = map_text_slot(&seen, table->arena, (*profile)->replay->header.identity.host);

        hosts += !*slot;
        *slot = *profile;
        is_complete &= replay_is_complete((*profile)->replay);
    }
    table_put(table, "program", AS_TEXT, text(first->program));
    table_put(table, "size", AS_COUNT, maybe(job->ranks, job->ranks));
    table_put(table, "traced_ranks", AS_COUNT, maybe(job->ranks, job->ranks - job->missing.count));
    table_put(table, "processes", AS_COUNT, number(job->run->profiles.count));
    table_put(table, "hosts", AS_COUNT, number(hosts));
    table_put(table, "simulated", AS_FLAG, flag(first->options & TRACE_SIMULATED));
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
    bool any = job->active.count;

    put_spread(table, "wall_ns", AS_TIME, any, &job->wall);
    put_spread(table, "gpu_busy_ns", AS_TIME, job->has_gpu_times, &job->busy);
    put_spread(table, "waiting_ns", AS_TIME,
               any && replay_measured(job->waiting.worst->profile->replay, MEASURED_CALLS),
               &job->waiting);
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
        struct profile *profile = (*each)->profile;
        const struct trace_identity *identity = &profile->replay->header.identity;
        uint64_t peak = profile->model.memory.totals[MEMORY_DEVICE].peak_bytes;
        bool is_outlier = (*each)->is_slow || (*each)->is_large;

        TABLE_ROW(table, job->has_gpu_times ? profile->replay->timelines.any.busy_ns : peak,
                  text(replay_process_name(profile->replay)), rank_of(*each), number(identity->pid),
                  text(identity->program), text(identity->host),
                  text(job_devices(&profile->model, false)),
                  number(replay_wall_ns(profile->replay)),
                  maybe(replay_saw_gpu(profile->replay), profile->replay->timelines.any.busy_ns),
                  maybe(replay_measured(profile->replay, MEASURED_CALLS), profile->model.waits.ns),
                  number(peak), text(replay_ending(profile->replay)), number(is_outlier))
            ->is_dull = job->ranks && (*each)->number < 0 && !(*each)->is_active;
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
