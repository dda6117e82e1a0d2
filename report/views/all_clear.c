#include "report/views/all_clear.h"

#include "report/rules/doubts.h"

#define SAY(...) arena_format(arena, __VA_ARGS__)

static struct all_clear all_clear_with(struct arena *arena, const char *doubts, const char *whose)
{
    return doubts ? (struct all_clear){SAY("No rule fired, but%s %s", whose, doubts)}
                  : (struct all_clear){"Found nothing to fix.", true};
}

struct all_clear all_clear_of_process(struct arena *arena, const struct model *model)
{
    return all_clear_with(arena, doubts_of(arena, model), "");
}

struct all_clear all_clear_of_job(struct arena *arena, const struct job *job)
{
    if (!job->typical)
        return all_clear_with(arena, "the GPU's time was not measured in every process.", "");

    const char *doubts = doubts_of(arena, &job->typical->model);
    const char *whose = replay_process_name(job->typical->replay);

    for (size_t i = 0; !doubts && i < job->workers.count; i++) {
        struct rank *rank = job->workers.at[i];

        if (!rank->is_in_doubt)
            continue;

        const struct profile *profile = job_profile(job, rank);

        doubts = profile ? doubts_of(arena, &profile->model) : "the trace could not be read again.";
        whose = rank->name;
    }
    return all_clear_with(arena, doubts, SAY(" in %s,", whose));
}
