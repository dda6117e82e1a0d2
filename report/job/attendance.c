/* How many ranks the job has, and which of them left no trace. */
#include "report/job/model.h"

static void finish(struct job *job)
{
    VEC_EACH(rank, job->processes)
        job->ranks = (uint32_t)larger(job->ranks, (*rank)->job_size);

    bool *is_present = arena_alloc(&job->arena, job->ranks + 1);

    VEC_EACH(rank, job->processes)
        if ((uint32_t)(*rank)->number < job->ranks)
            is_present[(*rank)->number] = true;
    for (uint32_t number = 0; number < job->ranks; number++)
        if (!is_present[number])
            VEC_PUSH(&job->arena, job->missing, number);
}

const struct job_analysis attendance_analysis = {.finish = finish};
