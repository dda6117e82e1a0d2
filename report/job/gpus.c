/* Which processes used each physical GPU, and whether they took turns on it. */
#include "report/job/model.h"
#include "report/rules/needs.h"

static void add(struct job *job, struct rank *rank, const struct rank_summary *summary)
{
    if (!rank->is_active)
        return;
    VEC_EACH(used, summary->gpus) {
        const uint64_t key[] = {XXH3_64bits(rank->host, strlen(rank->host)),
                                XXH3_64bits(used->uuid, strlen(used->uuid))};
        void **slot = map_slot(&job->gpus_by_uuid, &job->arena, key, sizeof key);

        if (!*slot) {
            *slot = ARENA_NEW(&job->arena, struct job_gpu);
            VEC_PUSH(&job->arena, job->gpus, *slot);
        }

        struct job_gpu *gpu = *slot;

        gpu->ordinal = used->ordinal;
        gpu->host = rank->host;
        gpu->is_shared |= gpu->users.count &&
                          (rank->number >= 0 || rank->started_unix_ns < gpu->used_until_unix_ns);
        gpu->used_until_unix_ns = larger(gpu->used_until_unix_ns, rank->ended_unix_ns);
        VEC_PUSH(&job->arena, gpu->users, rank);
        if (rank->loop_to_unix_ns > rank->loop_from_unix_ns) {
            gpu->from_unix_ns = gpu->to_unix_ns
                                    ? smaller(gpu->from_unix_ns, rank->loop_from_unix_ns)
                                    : rank->loop_from_unix_ns;
            gpu->to_unix_ns = larger(gpu->to_unix_ns, rank->loop_to_unix_ns);
        }
        moments_merge(&gpu->moments, used->moments);
        rank->gpu = rank->gpu ? rank->gpu : gpu;
    }
}

static void finish(struct job *job)
{
    VEC_EACH(each, job->gpus) {
        struct job_gpu *gpu = *each;

        gpu->busy_share =
            job->has_gpu_times && gpu->moments.first && !(job->unmet_needs & NEED_EXCHANGES)
                ? moments_busy_share(&gpu->moments, gpu->from_unix_ns, gpu->to_unix_ns)
                : -1;
        VEC_EACH(user, gpu->users)
            (*user)->shares_gpu |= gpu->is_shared;
    }
}

double gpus_turns_share(const struct rank *rank)
{
    double own = rank->steps.gpu_busy_share;

    if (!rank->shares_gpu || !rank->steps.count || rank->gpu->busy_share <= own)
        return 0;
    return (rank->gpu->busy_share - own) / (1 - own);
}

const struct job_analysis gpus_analysis = {add, finish};
