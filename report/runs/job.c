#include "report/runs/job.h"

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
};

static void add_held(struct job *job, struct profile *profile)
{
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

static void summarize_one(void *context, size_t index)
{
    struct parcel_batch *batch = context;

    batch->parcels[index] = summaries_get(batch->run, &batch->sources[index], &batch->run->options);
}

static void add_unread(struct job *job, struct run *run)
{
    const struct source *first = run->sources.list.at + run->sources.list.count - run->unread;
    uint64_t bytes = 0;

    for (size_t i = 0; i < run->unread; i++)
        bytes += first[i].size;
    progress_begin(bytes);
    for (size_t done = 0; done < run->unread; done += BATCH) {
        struct parcel_batch batch = {run, first + done};
        size_t count = smaller(BATCH, run->unread - done);

        parallel_each(count, summarize_one, &batch);
        for (size_t i = 0; i < count; i++) {
            if (batch.parcels[i].bytes)
                add_parcel(job, &batch.sources[i], batch.parcels[i]);
            free(batch.parcels[i].bytes);
        }
    }
    progress_end();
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
    VEC_EACH(rank, job->processes)
        if ((*rank)->profile)
            split_waiting(job, *rank);

    const struct rank *typical = job->awaited ? job->awaited : job->busy.worst;

    VEC_EACH(rank, job->workers)
        if (*rank == typical)
            job->typical = job_profile(job, *rank);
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
