#include "report/views/live_stall.h"

#include "report/job/rank_exchanges.h"
#include "report/job/stages.h"
#include "report/job/summarize.h"

/* The models have not finished, so each rank tells only who it is and where it stands. */
static void add_rank(struct job *job, struct profile *profile)
{
    struct arena lists = {0};
    struct rank_summary summary = rank_identify(&profile->model);

    summary.rank.profile = profile;
    rank_exchanges_locate(&lists, &summary, &profile->model);
    job_add(job, &summary);
    arena_free(&lists);
}

size_t live_stall_draw(const struct view *view, struct run *run)
{
    struct job job = {.run = run};
    size_t rows = 0;

    VEC_EACH(profile, run->profiles)
        add_rank(&job, *profile);
    job_finish(&job, &run->suppressions);
    VEC_EACH(finding, job.verdict.findings) {
        const char *words =
            arena_format(&job.arena, "%s. Now %s.", finding->title, finding->evidence);

        if (finding->id != stalled_job_rule_id)
            continue;
        text_style(view, WARNING);
        fputs("  ! ", view->out);
        text_paragraph(view, 4, words);
        text_style(view, PLAIN);
        rows += 2 + strlen(words) / (view->width - 4);
    }
    job_free(&job);
    return rows;
}
