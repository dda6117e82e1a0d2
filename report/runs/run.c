#include "report/runs/run.h"

#include "common/settings/membership.h"
#include "report/runs/idle_workers.h"
#include "report/runs/process_order.h"
#include "report/util/escape.h"
#include "report/util/parallel.h"
#include "report/util/progress.h"

#include <pthread.h>
#include <stdlib.h>

struct reading {
    struct run *run;
    const struct run_options *options;
    struct profile **profiles;
};

bool run_find(struct run *run, char *const *paths, size_t count, const struct run_options *options)
{
    struct sources *sources = &run->sources;
    const char *newest = count ? NULL : sources_newest_run(&sources->arena);

    if (newest)
        sources_add(sources, newest, options->id);
    else if (!count)
        complain("no run in this folder; name a trace or its folder, or profile a program first");
    for (size_t i = 0; i < count; i++)
        sources_add(sources, paths[i], options->id);
    VEC_EACH(file, sources->empty_files)
        complain("%s: %s", *file,
                 sources->list.count ? "an empty trace is left out"
                                     : "not a cuprof trace: it is empty");
    if (!sources->list.count)
        sources->had_errors = true;
    return sources->list.count;
}

/* Reads the trace once to find its steps, and opens it again. With none, the cut is empty. */
static struct profile *open_at_steps(struct profile *first, const struct source *source,
                                     const struct run_options *options)
{
    const struct steps *steps = &first->model.steps;
    struct cut cut = options->cut;

    profile_update(first);
    model_finish(&first->model);
    cut.from = steps->count ? steps->start_ns : 1;
    cut.to = steps->count ? smaller(steps->end_ns, first->replay->coverage.cut.to) : 1;
    profile_free(first);
    return profile_open(source, &cut, options->chart_buckets);
}

struct profile *run_open(struct run *run, const struct source *source,
                         const struct run_options *options)
{
    struct profile *profile = profile_open(source, &options->cut, options->chart_buckets);

    if (profile &&
        ((options->rank >= 0 && options->rank != profile->replay->header.identity.rank) ||
         (options->pid >= 0 && options->pid != profile->replay->header.identity.pid))) {
        profile_free(profile);
        return NULL;
    }
    if (profile && options->cut.is_steps)
        profile = open_at_steps(profile, source, options);
    if (!profile)
        run->sources.had_errors = true;
    return profile;
}

/* A large run's trace may be read several times. */
static bool is_newly_damaged(struct run *run, const struct replay *replay)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

    pthread_mutex_lock(&lock);

    void **slot = map_slot(&run->damaged, &run->damage_arena, &replay->header.identity.checksum,
                           sizeof replay->header.identity.checksum);
    bool is_new = !*slot;

    *slot = run;
    pthread_mutex_unlock(&lock);
    return is_new;
}

void run_replay(struct run *run, struct profile *profile)
{
    profile_update(profile);
    profile_finish(profile);
    if (profile->observer && profile->replay->digested_ns)
        complain("%s: --keep holds single events only from %s on", profile->replay->path,
                 TIME(profile->replay->digested_ns));
    if (profile->replay->damage && is_newly_damaged(run, profile->replay)) {
        complain("%s: damaged trace (%s); only what comes before the damage is read",
                 profile->replay->path, profile->replay->damage);
        run->sources.had_errors = true;
    }
}

static void read_one(void *context, size_t index)
{
    struct reading *work = context;

    work->profiles[index] = run_open(work->run, &work->run->sources.list.at[index], work->options);
    if (work->profiles[index])
        run_replay(work->run, work->profiles[index]);
}

static int compare_identities(const struct trace_identity *a, const struct trace_identity *b)
{
    return process_order_compare(process_order_of(a), process_order_of(b));
}

static int by_rank(const void *left, const void *right)
{
    return compare_identities(&(*(struct profile *const *)left)->replay->header.identity,
                              &(*(struct profile *const *)right)->replay->header.identity);
}

static int by_source_rank(const void *left, const void *right)
{
    const struct trace_header *a = ((const struct source *)left)->header,
                              *b = ((const struct source *)right)->header;

    return a && b ? compare_identities(&a->identity, &b->identity) : !a - !b;
}

size_t run_most_held(size_t usual)
{
    const char *text = getenv("CUPROF_INTERNAL_MOST_HELD");

    return text ? strtoul(text, NULL, 10) : usual;
}

bool run_is_large(const struct run *run, const struct run_options *options)
{
    return run->sources.list.count > run_most_held(JOB_MOST_HELD) && options->rank < 0 &&
           options->pid < 0;
}

void run_release(struct run *run, struct profile *profile, const struct run_options *options)
{
    if (options->cut.is_steps)
        steps_check_add(&run->steps, profile->replay);
    run->released++;
    profile_free(profile);
}

/* A run with none gets no report, which must be known before its job is built. */
static bool find_any_steps(struct run *run, const struct run_options *options)
{
    for (size_t i = 0; i < run->sources.list.count && !run->steps.has_any; i++) {
        struct profile *profile = run_open(run, &run->sources.list.at[i], options);

        if (profile) {
            run_replay(run, profile);
            run_release(run, profile, options);
        }
    }
    if (run->steps.has_any)
        run->steps.processes.count = 0;
    return run->steps.has_any;
}

/* Reads until one profile is in hand, and leaves the other sources unread. */
static void read_first(struct reading *work)
{
    struct sources *sources = &work->run->sources;
    size_t tried = 0;

    qsort(sources->list.at, sources->list.count, sizeof *sources->list.at, by_source_rank);
    if (work->options->cut.is_steps && !find_any_steps(work->run, work->options))
        return;
    do
        read_one(work, tried);
    while (!work->profiles[tried++] && tried < sources->list.count);
    work->run->unread = sources->list.count - tried;
}

void run_sort(struct run *run)
{
    if (run->profiles.count)
        qsort(run->profiles.at, run->profiles.count, sizeof(struct profile *), by_rank);
}

bool run_read(struct run *run, const struct run_options *options)
{
    struct sources *sources = &run->sources;
    struct reading work = {
        run, options, arena_alloc(&sources->arena, sources->list.count * sizeof(struct profile *))};
    uint64_t bytes = 0;

    idle_workers_drop(sources);
    VEC_EACH(source, sources->list)
        bytes += source->size;
    progress_begin(options->cut.is_steps ? 2 * bytes : bytes);
    run->options = *options;
    if (run_is_large(run, options))
        read_first(&work);
    else
        parallel_each(sources->list.count, read_one, &work);
    progress_end();
    for (size_t i = 0; i < sources->list.count; i++)
        if (work.profiles[i])
            VEC_PUSH(&sources->arena, run->profiles, work.profiles[i]);
    run_sort(run);
    return run->unread || run_check_any(run, options);
}

void run_suppress(struct run *run, struct suppressions *suppressions)
{
    arena_free(&run->suppressions.arena);
    run->suppressions = *suppressions;
    *suppressions = (struct suppressions){0};
    VEC_EACH(profile, run->profiles)
        suppressions_apply(&run->suppressions, &(*profile)->verdict);
}

static bool check_steps(struct run *run)
{
    VEC_EACH(profile, run->profiles)
        steps_check_add(&run->steps, (*profile)->replay);
    if (!steps_check_ranks(&run->steps))
        run->sources.had_errors = true;
    return run->steps.has_any;
}

bool run_check_any(struct run *run, const struct run_options *options)
{
    if (run->profiles.count || run->released)
        return !options->cut.is_steps || check_steps(run);
    if (!run->sources.had_errors)
        complain("no process has that %s", options->rank >= 0 ? "rank" : "pid");
    run->sources.had_errors = true;
    return false;
}

int run_close(struct run *run, int status)
{
    VEC_EACH(profile, run->profiles)
        profile_free(*profile);
    VEC_EACH(profile, run->borrowed)
        profile_free(*profile);
    arena_free(&run->suppressions.arena);
    arena_free(&run->steps.arena);
    arena_free(&run->damage_arena);
    arena_free(&run->sources.arena);
    return run->sources.had_errors ? 2 : status;
}
