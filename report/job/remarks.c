#include "report/job/remarks.h"

#include "report/job/listing.h"

#define SAY(...) arena_format(&job->arena, __VA_ARGS__)
#define REMARK(...) VEC_PUSH(&job->arena, job->remarks, SAY(__VA_ARGS__))

static bool has_finding(const struct job *job, const struct rank *rank)
{
    VEC_EACH(finding, job->verdict.findings)
        if (finding->rank == rank)
            return true;
    return false;
}

static void remark_outliers(struct job *job)
{
    size_t outliers = 0;

    VEC_EACH(each, job->workers) {
        const struct rank *rank = *each;
        bool is_worst = rank == job->kernel_time.worst || rank == job->peak.worst;

        if (!rank->is_large && has_finding(job, rank))
            continue;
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
    struct short_list missing = {0}, dead = {0}, running = {0};

    VEC_EACH(rank, job->processes) {
        if ((*rank)->is_running)
            listing_add(&job->arena, &running, (*rank)->name);
        else if ((*rank)->has_failed)
            listing_add(&job->arena, &dead, SAY("%s (%s)", (*rank)->name, (*rank)->ending));
    }
    VEC_EACH(number, job->missing)
        listing_add(&job->arena, &missing, SAY("%u", *number));
    if (dead.count)
        REMARK("Died or failed: %s.", listing_text(&job->arena, &dead));
    if (running.count)
        REMARK("Still running: %s.", listing_text(&job->arena, &running));
    if (missing.count)
        REMARK("Missing: rank%s %s left no trace here (no CUDA call, or another file system).",
               PLURAL(missing.count), listing_text(&job->arena, &missing));
}

static void remark_shared_gpus(struct job *job)
{
    size_t shared = 0;

    VEC_EACH(gpu, job->gpus)
        if ((*gpu)->is_shared && shared++ < LISTED / 2)
            REMARK("Shared GPU: GPU %u on %s is used by %s.%s", (*gpu)->ordinal, (*gpu)->host,
                   listing_of_ranks(&job->arena, &(*gpu)->users),
                   shared == 1 && job->has_gpu_times
                       ? " A kernel's time includes the others' turns."
                       : "");
    if (shared > LISTED / 2)
        REMARK("%s GPUs are shared in all.", COUNT(shared));
}

static const char *note_with_ranks(struct job *job, const struct merged_note *note)
{
    if (note->differs)
        return SAY("%s, the worst of %s: %s", note->worst->name, COUNT(note->ranks.count),
                   note->text);
    return note->ranks.count == job->processes.count
               ? note->text
               : SAY("%s: %s", listing_of_ranks(&job->arena, &note->ranks), note->text);
}

void remarks_write(struct job *job)
{
    remark_outliers(job);
    if (job->awaited && !has_finding(job, job->awaited))
        REMARK("The others wait for %s: they spend %s in MPI or NCCL on average, and it spends %s.",
               job->awaited->name, TIME(job->others_exchange_ns), TIME(job->awaited->exchange_ns));
    remark_attendance(job);
    remark_shared_gpus(job);
    VEC_EACH(note, job->merged_notes)
        VEC_PUSH(&job->arena, job->notes, note_with_ranks(job, *note));
}
