#include "report/runs/job.h"

static void split_waiting(const struct job *job, const struct rank *rank, struct model *model)
{
    VEC_EACH(row, model->exchanges.rows)
        transfers_split(job, *row);
    waiting_split(&model->replay->arena, &model->exchanges, &model->account, &model->step_account);
    waiting_for_turns(&model->replay->arena, gpus_turns_share(rank), &model->account,
                      &model->step_account);
}

void job_build(struct job *job, struct run *run)
{
    *job = (struct job){.run = run};
    VEC_EACH(profile, run->profiles) {
        struct arena lists = {0};
        struct rank_summary summary =
            rank_summarize(&lists, &(*profile)->model, &(*profile)->verdict);

        summary.rank.profile = *profile;
        job_add(job, &summary);
        arena_free(&lists);
    }
    job_finish(job, &run->suppressions);
    VEC_EACH(rank, job->workers) {
        split_waiting(job, *rank, &(*rank)->profile->model);
        VEC_PUSH(&job->arena, job->active, (*rank)->profile);
    }
    if (job->workers.count)
        job->typical = (job->awaited ? job->awaited : job->busy.worst)->profile;
}

const char *job_devices(const struct model *model, bool by_name)
{
    const char *text = NULL, *name = NULL;
    size_t used = 0;

    VEC_EACH(device, model->replay->catalog.devices) {
        if (!model_uses_device(model, device->ordinal) &&
            (!by_name || model->replay->catalog.devices.count > 1))
            continue;
        text = arena_format(&model->replay->arena, "%s%s%u", text ? text : "", text ? "," : "",
                            (unsigned)device->ordinal);
        name = name ? name : catalog_string(&model->replay->catalog, device->name);
        used++;
    }
    if (!by_name)
        return text;
    return used > 1 && name ? arena_format(&model->replay->arena, "%zu x %s", used, name) : name;
}
