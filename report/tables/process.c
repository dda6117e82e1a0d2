/* A process as a whole: which it was, how it ended, its notes, its time and its main loop. */
#include "report/job/summarize.h"
#include "report/tables/step_speed.h"
#include "report/tables/table.h"

/* A process that still runs, or whose trace is whole, may have outlived its last record. */
static uint64_t lifetime_ns(const struct replay *replay)
{
    return replay->state == STATE_RUNNING || !replay->is_cut_short
               ? larger(replay->end_ns, replay->header.progress.alive_ns)
               : replay->end_ns;
}

void table_process(struct table *table, const struct profile *profile)
{
    struct replay *replay = profile->replay;
    const struct trace_identity *identity = &replay->header.identity;
    const struct trace_progress *progress = &replay->header.progress;
    uint64_t missing = replay_missing_launches(replay);

    table_put(table, "program", AS_TEXT, text(identity->program));
    table_put(table, "pid", AS_ID, number(identity->pid));
    table_put(table, "rank", AS_ID, maybe(identity->rank >= 0, (uint32_t)identity->rank));
    table_put(table, "host", AS_TEXT, text(identity->host));
    table_put(table, "gpu", AS_TEXT, text(rank_devices(&profile->model, true)));
    table_put(table, "trace", AS_TEXT, text(replay->path));
    table_put(table, "started_unix_ns", AS_ID, number(identity->started_unix_ns));
    table_put(table, "lifetime_ns", AS_TIME, number(lifetime_ns(replay)));
    table_put(table, "wall_ns", AS_TIME, number(replay_wall_ns(replay)));
    table_put(table, "level", AS_ID, number(identity->level));
    table_put(table, "deep", AS_FLAG, flag(identity->options & TRACE_DEEP));
    table_put(table, "simulated", AS_FLAG, flag(identity->options & TRACE_SIMULATED));
    table_put(table, "complete", AS_FLAG, flag(replay_is_complete(replay)));
    table_put(table, "running", AS_FLAG, flag(replay->state == STATE_RUNNING));
    table_put(table, "windowed", AS_FLAG, flag(replay->coverage.is_limited));
    table_put(table, "ending", AS_TEXT, text(replay_ending(replay)));
    table_put(table, "exit_status", AS_ID,
              maybe(progress->ending == ENDING_EXIT, progress->ending_code));
    table_put(table, "signal", AS_ID,
              maybe(progress->ending == ENDING_SIGNAL, progress->ending_code));
    table_put(table, "records", AS_COUNT, number(replay->events));
    table_put(table, "lost_records", AS_COUNT, number(replay_lost_records(replay)));
    table_put(table, "launches_without_record", AS_COUNT,
              maybe(replay_measured(replay, MEASURED_GPU), missing));
    table_put(table, "unfinished_kernel", AS_TEXT,
              text(missing ? catalog_string(&replay->catalog, progress->unfinished_name) : NULL));
    table_put(table, "gpu_fault", AS_TEXT, text(replay->gpu_fault));
    table_put(table, "gpu_missing_from_ns", AS_TIME,
              maybe(replay->stepped_aside_ns, replay->stepped_aside_ns));
    table_put(table, "finding_count", AS_COUNT,
              incomplete_if(replay_lost_records(replay), number(profile->verdict.findings.count)));
    table_put(table, "suppressed_findings", AS_COUNT, number(profile->verdict.suppressed));
}

void table_notes(struct table *table, const struct profile *profile)
{
    TABLE_COLUMNS(table, {"note", "Notes"});
    VEC_EACH(note, profile->verdict.notes)
        TABLE_ROW(table, 0, text(*note));
}

void table_time(struct table *table, const struct model *model)
{
    const struct replay *replay = model->replay;
    const struct startup *startup = &model->startup;
    uint64_t wall = replay_wall_ns(replay), busy = replay->timelines.any.busy_ns;
    bool has_gpu = replay_saw_gpu(replay), lacks_gpu = replay_lacks(replay, LOSS_GPU);

    table_put(table, "run_ns", AS_TIME, number(replay->end_ns));
    table_put(table, "wall_ns", AS_TIME, number(wall));
    table_put(table, "startup_ns", AS_TIME, number(model_startup_ns(model)));
    table_put(table, "before_cuda_ns", AS_TIME, number(startup->before_ns));
    table_put(table, "driver_ns", AS_TIME, number(startup->ns[SPAN_DRIVER]));
    table_put(table, "context_ns", AS_TIME, number(startup->ns[SPAN_CONTEXT]));
    table_put(table, "load_ns", AS_TIME, number(startup->ns[SPAN_LOAD]));
    table_put(table, "jit_ns", AS_TIME,
              maybe(replay_measured(replay, MEASURED_GPU) &&
                        !(replay->header.identity.options & TRACE_LIGHT),
                    startup->ns[SPAN_JIT]));
    table_put(table, "gpu_busy_ns", AS_TIME, incomplete_if(lacks_gpu, maybe(has_gpu, busy)));
    table_put(table, "gpu_idle_ns", AS_TIME,
              incomplete_if(lacks_gpu, maybe(has_gpu, since(busy, wall))));
    table_put(table, "gpu_busy_share", AS_SHARE,
              incomplete_if(lacks_gpu, real(has_gpu, ratio(busy, larger(wall, busy)))));
    table_put(table, "host_waiting_ns", AS_TIME,
              incomplete_if(replay_lacks(replay, LOSS_OTHER),
                            maybe(replay_measured(replay, MEASURED_CALLS), model->waits.ns)));
    table_put(table, "cuprof_ns", AS_TIME, number(startup_own_ns(startup, replay)));
}

void table_steps(struct table *table, const struct model *model)
{
    const struct steps *steps = &model->steps;
    uint64_t ns = steps->end_ns - steps->start_ns - model->step_account.pause_ns;
    double busy_share = step_account_busy_share(&model->step_account);
    double idle_share = busy_share < 1 ? 1 - busy_share : 0;

    table_put(table, "count", AS_COUNT, number(steps->count));
    table_put(table, "start_ns", AS_TIME, number(steps->start_ns));
    table_put(table, "end_ns", AS_TIME, number(steps->end_ns));
    table_put(table, "setup_ns", AS_TIME,
              number(since(model->replay->coverage.cut.from, steps->start_ns)));
    table_put(table, "median_ns", AS_TIME, number(steps->median_ns));
    table_put(table, "mean_ns", AS_TIME, number(ns / larger(steps->count, 1)));
    table_put(table, "gpu_busy_share", AS_SHARE, real(true, busy_share));
    table_put(table, "gpu_idle_ns", AS_TIME,
              number((uint64_t)((double)steps->median_ns * idle_share)));
    step_speed_put(table, model);
    table_put(table, "marked_by", AS_TEXT, text(steps->marked_by));
    table->is_measured = steps->count || replay_saw_gpu(model->replay);
    table->is_incomplete = replay_lacks(model->replay, LOSS_GPU);
    if (!steps->count)
        table->rows.count = 0;
}
