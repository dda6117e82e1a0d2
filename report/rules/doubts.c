#include "report/rules/doubts.h"

#include "report/analyses/gpu_times.h"
#include "report/rules/kernel_savings.h"
#include "report/symbols/names.h"

/* Of the GPU's time, what may be in doubt; and of all time, what the GPU may wait for the host. */
enum { DOUBTED_PERCENT = 10, WAITING_PERCENT = 25, AT_A_LINE_PERCENT = 10, LONGEST_NAME = 40 };

#define SAY(...) arena_format(arena, __VA_ARGS__)

const char *doubts_of_kernel(const struct model *model, const struct kernel *kernel)
{
    /* Samples settle it, and a library's kernel is as its makers want it. */
    if (blame_of(&model->blame, kernel) || !kernel_savings_is_users(model, kernel, NULL))
        return NULL;
    return kernel_code_suspicion(kernel_code_of(&model->code, kernel));
}

/* These give a doubt as the end of a sentence, or NULL if they have none. */

static const char *doubt_of_trace(const struct replay *replay)
{
    if (replay->header.identity.level < 2)
        return "the GPU's time was not measured. --level 2 accounts for it.";
    if (!replay_saw_gpu(replay))
        return "the GPU's time was not measured.";
    if (!replay_is_complete(replay) || replay_lacks(replay, LOSS_GPU))
        return "only a part of the run was measured.";
    return NULL;
}

static const char *doubt_of_idle_time(struct arena *arena, const struct model *model)
{
    const struct step_account *step = &model->step_account;
    const uint64_t *spent = model->account.by_activity;
    uint64_t wall = replay_wall_ns(model->replay),
             unknown = spent[DOING_UNEXPLAINED] + spent[DOING_UNSAMPLED];
    uint64_t sound =
        spent[DOING_GPU_WORK] + spent[DOING_CUPROF] + account_set_up_ns(&model->account);
    uint64_t waiting = 0;

    VEC_EACH(each, step->entries)
        waiting += each->entry->activity == DOING_GPU_WORK || each->entry->activity == DOING_CUPROF
                       ? 0
                       : each->ns;
    if (unknown > wall / 10)
        return SAY("%s of the run is unexplained or was not sampled.", SHARE(unknown, wall));
    if (waiting > scaled(step->ns, WAITING_PERCENT, 100))
        return SAY("the GPU is busy for only %s of a step.",
                   figure_share(step_account_busy_share(step)).text);
    VEC_EACH(each, step->entries)
        if (each->entry->label && each->ns > scaled(step->ns, AT_A_LINE_PERCENT, 100))
            return SAY("the GPU waits for %s of a step at %s.", SHARE(each->ns, step->ns),
                       each->entry->label);
    if (since(sound, wall) > scaled(wall, WAITING_PERCENT, 100))
        return SAY("the GPU waits for the host for %s of the run. --section time-spent says where.",
                   SHARE(wall - sound, wall));
    return NULL;
}

struct doubted_time {
    uint64_t below_ns, unjudged_ns, copying_ns;
    uint64_t suspect_ns; /* near a limit, but perhaps with needless work */
    const struct kernel *suspect;
};

static struct doubted_time doubted_of(const struct model *model, const struct gpu_times *times)
{
    struct doubted_time doubted = {0};

    VEC_EACH(time, times->list) {
        if (!judgement_is_near_limit(&time->judgement)) {
            *(time->is_copying        ? &doubted.copying_ns
              : time->judgement.bound ? &doubted.below_ns
                                      : &doubted.unjudged_ns) += time->ns;
            continue;
        }
        VEC_EACH(each, time->kernels) {
            if (doubts_of_kernel(model, each->kernel)) {
                doubted.suspect_ns += each->ns;
                doubted.suspect = doubted.suspect ? doubted.suspect : each->kernel;
            }
        }
    }
    return doubted;
}

static const char *next_command(const struct model *model, const struct doubted_time *doubted)
{
    const struct replay *replay = model->replay;
    uint64_t in_kernels = doubted->below_ns + doubted->unjudged_ns + doubted->suspect_ns;

    if (doubted->copying_ns > in_kernels)
        return "--section copy-sites gives their speed.";
    if (replay->header.identity.level >= 3)
        return "--section slow-lines,stalls shows what kernels wait for.";
    return doubted->unjudged_ns > in_kernels / 2 ? "--level 3 shows why kernels take their time."
                                                 : "--level 3 names the lines.";
}

static const char *doubt_of_busy_time(struct arena *arena, const struct model *model)
{
    struct gpu_times times = gpu_times_other_work(model).kernel ? gpu_times_of_run(arena, model)
                                                                : gpu_times_of(arena, model);
    struct doubted_time doubted = doubted_of(model, &times);
    const struct {
        uint64_t ns;
        const char *words;
    } parts[] = {
        {doubted.below_ns, "is below every limit"},
        {doubted.unjudged_ns,
         SAY("was not judged (%s)", bounds_why_unjudged(&model->bounds, model->replay))},
        {doubted.copying_ns, "is in copies, which are not judged"},
        {doubted.suspect_ns, doubted.suspect
                                 ? SAY("is in code such as %s, which %s",
                                       names_fit(arena, doubted.suspect->short_name, LONGEST_NAME),
                                       doubts_of_kernel(model, doubted.suspect))
                                 : NULL},
    };
    const char *words = NULL;
    uint64_t all = 0;

    for (size_t i = 0; i < COUNT_OF(parts); i++)
        all += parts[i].ns;
    if (!times.ns)
        return "the GPU did no work.";
    if (all <= scaled(times.ns, DOUBTED_PERCENT, 100))
        return NULL;
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        if (parts[i].ns > all / 10)
            words =
                words
                    ? SAY("%s, and %s %s", words, SHARE(parts[i].ns, times.ns), parts[i].words)
                    : SAY("%s of the GPU's time %s", SHARE(parts[i].ns, times.ns), parts[i].words);
    return SAY("%s. %s", words, next_command(model, &doubted));
}

const char *doubts_of(struct arena *arena, const struct model *model)
{
    const char *of_trace = doubt_of_trace(model->replay);

    if (of_trace)
        return of_trace;

    const char *idle = doubt_of_idle_time(arena, model), *busy = doubt_of_busy_time(arena, model);

    /* What the GPU does hardly matters while it mostly waits. */
    if (idle && busy && model->account.by_activity[DOING_GPU_WORK] > model_active_ns(model) / 4)
        return SAY("%s And %s", idle, busy);
    return idle ? idle : busy;
}
