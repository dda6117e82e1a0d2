#include "report/views/live_stall.h"

#include "report/job/parcel.h"
#include "report/job/rank_exchanges.h"
#include "report/job/stages.h"
#include "report/job/summarize.h"

#include <stdlib.h>

/* The models have not finished, so each rank tells only who it is and where it stands. */
void live_stall_add(struct job *job, const struct profile *profile)
{
    struct arena lists = {0};
    struct rank_summary summary = rank_identify(&profile->model);

    rank_exchanges_locate(&lists, &summary, &profile->model);

    /* By way of a parcel, the job gets its own copies of the texts and stacks. */
    struct parcel parcel = parcel_wrap(&summary);

    job->keepsakes.arena = &job->arena;
    if (parcel_unwrap(parcel, &job->keepsakes, &lists, &summary))
        job_add(job, &summary);
    free(parcel.bytes);
    arena_free(&lists);
}

size_t live_stall_draw(const struct view *view, struct arena *arena, const struct job *job)
{
    size_t rows = 0;

    VEC_EACH(finding, job->verdict.findings) {
        const char *words = arena_format(arena, "%s. Now %s.", finding->title, finding->evidence);

        if (finding->id != stalled_job_rule_id)
            continue;
        text_style(view, WARNING);
        fputs("  ! ", view->out);
        text_paragraph(view, 4, words);
        text_style(view, PLAIN);
        rows += 2 + strlen(words) / (view->width - 4);
    }
    return rows;
}
