#include "report/job/remarks.h"

enum { LISTED = 8 };

#define SAY(...) arena_format(&job->arena, __VA_ARGS__)
#define REMARK(...) VEC_PUSH(&job->arena, job->remarks, SAY(__VA_ARGS__))

struct listing {
    const char *text;
    size_t count;
};

static void list_add(struct job *job, struct listing *listing, const char *item)
{
    if (listing->count++ < LISTED)
        listing->text = listing->text ? SAY("%s, %s", listing->text, item) : item;
}

static const char *list_text(struct job *job, const struct listing *listing)
{
    return listing->count > LISTED
               ? SAY("%s and %s more", listing->text, COUNT(listing->count - LISTED))
               : listing->text;
}

static const char *names_of(struct job *job, const rank_list *ranks)
{
    struct listing names = {0};

    VEC_EACH(rank, *ranks)
        list_add(job, &names, (*rank)->name);
    return list_text(job, &names);
}

static void remark_outliers(struct job *job)
{
    size_t outliers = 0;

    VEC_EACH(each, job->workers) {
        const struct rank *rank = *each;
        bool is_worst = rank == job->kernel_time.worst || rank == job->peak.worst;

        if ((rank->is_slow || rank->is_large) && (++outliers <= LISTED / 2 || is_worst))
            REMARK("Outlier: %s has %s%s%s.", rank->name,
                   rank->is_slow ? SAY("%s of kernels (median %s)", TIME(rank->kernel_ns),
                                       TIME(job->kernel_time.median))
                                 : "",
                   rank->is_slow && rank->is_large ? " and " : "",
                   rank->is_large ? SAY("a peak of %s (median %s)", BYTES(rank->peak_bytes),
                                        BYTES(job->peak.median))
                                  : "");
    }
    if (outliers > job->remarks.count)
        REMARK("There are %s outliers in all.", COUNT(outliers));
}

static void remark_attendance(struct job *job)
{
    struct listing missing = {0}, dead = {0}, running = {0};

    VEC_EACH(rank, job->processes) {
        if ((*rank)->is_running)
            list_add(job, &running, (*rank)->name);
        else if ((*rank)->has_failed)
            list_add(job, &dead, SAY("%s (%s)", (*rank)->name, (*rank)->ending));
    }
    VEC_EACH(number, job->missing)
        list_add(job, &missing, SAY("%u", *number));
    if (dead.count)
        REMARK("Died or failed: %s.", list_text(job, &dead));
    if (running.count)
        REMARK("Still running: %s.", list_text(job, &running));
    if (missing.count)
        REMARK("Missing: rank%s %s left no trace here (no CUDA call, or another file system).",
               PLURAL(missing.count), list_text(job, &missing));
}

static void remark_shared_gpus(struct job *job)
{
    size_t shared = 0;

    VEC_EACH(gpu, job->gpus)
        if ((*gpu)->is_shared && shared++ < LISTED / 2)
            REMARK("Shared GPU: GPU %u on %s is used by %s.", (*gpu)->ordinal, (*gpu)->host,
                   names_of(job, &(*gpu)->users));
    if (shared > LISTED / 2)
        REMARK("%s GPUs are shared in all.", COUNT(shared));
    if (shared && job->has_gpu_times)
        REMARK("On a shared GPU, a kernel's time includes the turns of the other processes.");
}

void remarks_write(struct job *job)
{
    remark_outliers(job);
    if (job->awaited)
        REMARK("The others wait for %s: they spend %s in MPI or NCCL on average, and it spends %s.",
               job->awaited->name, TIME(job->others_exchange_ns), TIME(job->awaited->exchange_ns));
    remark_attendance(job);
    remark_shared_gpus(job);
    VEC_EACH(note, job->merged_notes)
        VEC_PUSH(&job->arena, job->notes,
                 (*note)->ranks.count == job->processes.count
                     ? (*note)->text
                     : SAY("%s: %s", names_of(job, &(*note)->ranks), (*note)->text));
}
