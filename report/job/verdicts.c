/* The processes' own findings and notes, each once. */
#include "report/job/model.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

static void add_finding(struct job *job, const struct rank *rank, const struct finding *finding)
{
    void **slot = map_text_slot(&job->findings_by_key, &job->arena,
                                arena_format(&job->arena, "%s %s", finding->rule,
                                             finding->line ? finding->line->label : ""));

    if (!*slot) {
        *slot = ARENA_NEW(&job->arena, struct merged_finding);
        VEC_PUSH(&job->arena, job->findings, *slot);
    }

    struct merged_finding *merged = *slot;

    if (!merged->processes++ || verdict_compare(finding, merged->finding) < 0) {
        merged->finding = finding;
        merged->rank = rank;
    }
}

/* Notes that differ only in a percentage are one, or each rank's would fill the first screen. */
static void add_note(struct job *job, struct rank *rank, const char *text)
{
    const char *sign = strchrnul(text, '%'), *digits = sign;

    while (*sign && digits > text && isdigit((unsigned char)digits[-1]))
        digits--;

    long percent = strtol(digits, NULL, 10);
    void **slot =
        map_text_slot(&job->notes_by_text, &job->arena,
                      arena_format(&job->arena, "%.*s%s", (int)(digits - text), text, sign));

    if (!*slot) {
        *slot = ARENA_NEW(&job->arena, struct merged_note);
        VEC_PUSH(&job->arena, job->merged_notes, *slot);
    }

    struct merged_note *merged = *slot;

    merged->differs |= merged->worst && percent != merged->percent;
    if (!merged->worst || percent > merged->percent) {
        merged->text = text;
        merged->percent = percent;
        merged->worst = rank;
    }
    VEC_PUSH(&job->arena, merged->ranks, rank);
}

static void add(struct job *job, struct rank *rank, const struct rank_summary *summary)
{
    VEC_EACH(finding, summary->findings)
        add_finding(job, rank, *finding);
    VEC_EACH(note, summary->notes)
        add_note(job, rank, *note);
}

const struct job_analysis verdicts_analysis = {add};
