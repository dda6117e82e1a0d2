#include "report/runs/job.h"

#include "common/settings/membership.h"
#include "report/job/summarize.h"
#include "report/runs/summaries.h"
#include "report/util/escape.h"
#include "report/util/parallel.h"
#include "report/util/progress.h"

#include <stdlib.h>

/* So many summaries are made side by side, and then merged in order. */
enum { BATCH = 32 };

struct parcel_batch {
    struct run *run;
    const struct source *sources;
    struct parcel parcels[BATCH];
    struct profile *profiles[BATCH]; /* only where a summary is not enough */
};

static void visit(const struct run *run, const struct profile *profile)
{
    if (run->visitor.process)
        run->visitor.process(run->visitor.context, profile);
}

static void add_held(struct job *job, struct profile *profile)
{
    visit(job->run, profile);

    struct arena lists = {0};
    struct rank_summary summary = rank_summarize(&lists, &profile->model, &profile->verdict);

    summary.rank.profile = profile;
    job_add(job, &summary);
    arena_free(&lists);
}

static void suppress(struct arena *arena, const struct suppressions *suppressions,
                     struct rank_summary *summary)
{
    size_t kept = 0;

    VEC_EACH(finding, summary->findings) {
        struct verdict one = {0};

        VEC_PUSH(arena, one.findings, **finding);
        suppressions_apply(suppressions, &one);
        if (one.findings.count)
            summary->findings.at[kept++] = *finding;
    }
    summary->rank.suppressed = summary->findings.count - kept;
    summary->findings.count = kept;
}

static void add_parcel(struct job *job, const struct source *source, struct parcel parcel)
{
    struct arena lists = {0};
    struct rank_summary summary;

    if (parcel_unwrap(parcel, &job->keepsakes, &lists, &summary)) {
        suppress(&lists, &job->run->suppressions, &summary);
        summary.rank.source = source;
        job_add(job, &summary);
    } else {
        complain("%s: its summary is damaged; remove the hidden file beside it", source->path);
        job->run->sources.had_errors = true;
    }
    arena_free(&lists);
}

static bool needs_profiles(const struct run *run)
{
    return run->visitor.process || run->options.cut.is_steps;
}

static void summarize_one(void *context, size_t index)
{
    struct parcel_batch *batch = context;
    struct run *run = batch->run;

    if (!needs_profiles(run)) {
        batch->parcels[index] = summaries_get(run, &batch->sources[index], &run->options);
        return;
    }

    struct profile *profile = run_open(run, &batch->sources[index], &run->options);

    if (!profile)
        return;
    run_replay(run, profile);
    batch->parcels[index] = summaries_of_profile(profile);
    suppressions_apply(&run->suppressions, &profile->verdict);
    batch->profiles[index] = profile;
}

static void add_batch(struct job *job, const struct source *sources, size_t count)
{
    struct parcel_batch batch = {job->run, sources};

    parallel_each(count, summarize_one, &batch);
    for (size_t i = 0; i < count; i++) {
        if (batch.parcels[i].bytes)
            add_parcel(job, &sources[i], batch.parcels[i]);
        free(batch.parcels[i].bytes);
        if (batch.profiles[i]) {
            visit(job->run, batch.profiles[i]);
            run_release(job->run, batch.profiles[i], &job->run->options);
        }
    }
}

static void add_unread(struct job *job, struct run *run)
{
    const struct source *first = run->sources.list.at + run->sources.list.count - run->unread;
    size_t batch = needs_profiles(run) ? JOB_MOST_HELD : BATCH;
    uint64_t bytes = 0;

    for (size_t i = 0; i < run->unread; i++)
        bytes += first[i].size;
    progress_begin(run->options.cut.is_steps ? 2 * bytes : bytes);
    for (size_t done = 0; done < run->unread; done += batch)
        add_batch(job, first + done, smaller(batch, run->unread - done));
    progress_end();
    run_check_any(run, &run->options);
}

static void split_waiting(const struct job *job, const struct rank *rank)
{
    struct model *model = &rank->profile->model;

    VEC_EACH(row, model->exchanges.rows)
        transfers_split(job, *row);
    waiting_split(&model->replay->arena, &model->exchanges, &model->account, &model->step_account);
    waiting_for_turns(&model->replay->arena, gpus_turns_share(rank), &model->account,
                      &model->step_account);
}

struct profile *job_profile(const struct job *job, struct rank *rank)
{
    struct run *run = job->run;

    if (rank->profile)
        return rank->profile;
    rank->profile = run_open(run, rank->source, &run->options);
    if (!rank->profile)
        return NULL;
    run_replay(run, rank->profile);
    suppressions_apply(&run->suppressions, &rank->profile->verdict);
    split_waiting(job, rank);
    VEC_PUSH(&run->sources.arena, run->borrowed, rank->profile);
    return rank->profile;
}

void job_release_profile(const struct job *job, struct rank *rank)
{
    struct run *run = job->run;

    if (!run->borrowed.count || run->borrowed.at[run->borrowed.count - 1] != rank->profile ||
        rank->profile == job->typical)
        return;
    run->borrowed.count--;
    profile_free(rank->profile);
    rank->profile = NULL;
}

void job_build(struct job *job, struct run *run)
{
    *job = (struct job){.run = run, .keepsakes = {&job->arena}};
    VEC_EACH(profile, run->profiles)
        add_held(job, *profile);
    if (run->unread)
        add_unread(job, run);
    job_finish(job, &run->suppressions);
    if (run->visitor.job)
        run->visitor.job(run->visitor.context, job);
    run->visitor = (struct run_visitor){0};
    VEC_EACH(rank, job->processes)
        if ((*rank)->profile)
            split_waiting(job, *rank);

    const struct rank *typical = job->awaited ? job->awaited : job->busy.worst;

    VEC_EACH(rank, job->workers)
        if (*rank == typical)
            job->typical = job_profile(job, *rank);
}

void job_visit(struct run *run)
{
    struct job job;

    if (!run->visitor.job)
        return;
    job_build(&job, run);
    job_free(&job);
}

struct profile *job_lone_profile(const struct job *job)
{
    return job->workers.count == 1 && job->typical ? job->typical : job->processes.at[0]->profile;
}

const struct replay *job_replay_near(const struct job *job, const struct rank *rank)
{
    return (rank->profile  ? rank->profile
            : job->typical ? job->typical
                           : job->processes.at[0]->profile)
        ->replay;
}
