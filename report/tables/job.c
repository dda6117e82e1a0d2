/* Tables across processes. */
#include "report/tables/table.h"

static bool any_lacks(const struct job *job, enum trace_loss what)
{
    VEC_EACH(profile, job->run->profiles)
        if (replay_lacks((*profile)->replay, what))
            return true;
    return false;
}

static struct cell rank_of(const struct profile *profile)
{
    return maybe(profile->replay->header.identity.rank >= 0,
                 (uint32_t)profile->replay->header.identity.rank);
}

void table_ranks(struct table *table, struct job *job)
{
    TABLE_COLUMNS(table, {NULL, "Processes, heaviest first"}, {"rank", NULL, AS_ID},
                  {"pid", NULL, AS_ID}, {"program"}, {"host", "host"}, {"gpus", "GPU"},
                  {"wall_ns", "wall", AS_TIME}, {"gpu_busy_ns", "GPU busy", AS_TIME},
                  {"waiting_ns", "waiting", AS_TIME}, {"peak_bytes", "peak", AS_BYTES},
                  {"ending", "ending"}, {"outlier", NULL, AS_FLAG});
    table->is_incomplete = any_lacks(job, LOSS_GPU) || any_lacks(job, LOSS_MEMORY);
    VEC_EACH(each, job->run->profiles) {
        struct profile *profile = *each;
        const struct trace_identity *identity = &profile->replay->header.identity;
        uint64_t peak = profile->model.memory.totals[MEMORY_DEVICE].peak_bytes;
        bool is_outlier = false;

        VEC_EACH(outlier, job->outliers)
            is_outlier |= *outlier == profile;
        TABLE_ROW(table, job->has_gpu_times ? profile->replay->timelines.any.busy_ns : peak,
                  text(replay_process_name(profile->replay)), rank_of(profile),
                  number(identity->pid), text(identity->program), text(identity->host),
                  text(job_devices(&profile->model, false)),
                  number(replay_wall_ns(profile->replay)),
                  maybe(replay_saw_gpu(profile->replay), profile->replay->timelines.any.busy_ns),
                  maybe(replay_measured(profile->replay, MEASURED_CALLS), profile->model.waits.ns),
                  number(peak), text(replay_ending(profile->replay)), number(is_outlier));
    }
}

void table_job_kernels(struct table *table, struct job *job)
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

        TABLE_ROW(
            table, time->total, text(merged->kernel->short_name), text(merged->kernel->name),
            number(merged->count), number(time->total), number(time->least), number(time->median),
            number(time->most), text(replay_process_name(time->worst->replay)),
            rank_of(time->worst), number(time->worst->replay->header.identity.pid),
            number(merged->processes),
            stack_cell(kernel_times_of(&time->worst->model.kernels, merged->kernel)->main_stack));
    }
}

void table_job_sites(struct table *table, struct job *job)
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

        TABLE_ROW(table, peak->most, text(merged->used->site->label),
                  text(memory_names[merged->used->site->memory]), number(merged->count),
                  number(merged->bytes), number(merged->leaked_bytes), number(peak->least),
                  number(peak->median), number(peak->most),
                  text(replay_process_name(peak->worst->replay)), rank_of(peak->worst),
                  number(peak->worst->replay->header.identity.pid), number(merged->processes),
                  stack_cell(merged->used->stack));
    }
}
