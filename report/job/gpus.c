/* Which processes used each physical GPU, and whether they took turns on it. */
#include "report/job/model.h"

static void add(struct job *job, struct rank *rank, const struct rank_summary *summary)
{
    if (!rank->is_active)
        return;
    VEC_EACH(used, summary->gpus) {
        void **slot = map_text_slot(&job->gpus_by_uuid, &job->arena,
                                    arena_format(&job->arena, "%s %s", rank->host, used->uuid));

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
    }
}

static void finish(struct job *job)
{
    VEC_EACH(gpu, job->gpus)
        VEC_EACH(user, (*gpu)->users)
            (*user)->shares_gpu |= (*gpu)->is_shared;
}

const struct job_analysis gpus_analysis = {add, finish};
