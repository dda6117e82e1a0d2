/* The report for a terminal. */
#include "report/util/escape.h"
#include "report/views/account.h"
#include "report/views/all_clear.h"
#include "report/views/selection.h"
#include "report/views/text_account.h"

enum { CHART_ROWS = 5, SHORT_TABLE_ROWS = 4, FINDING_INDENT = 5, MAX_JOB_NOTES = 12 };

static void draw_summary(const struct view *view, const struct summary *summary)
{
    text_style(view, BOLD);
    fputs("cuprof  ", view->out);
    escape_fit(view->out, summary->headline, view->width - strlen("cuprof  "));
    text_style(view, PLAIN);
    fputs("\n\n", view->out);
    VEC_EACH(line, summary->lines)
        text_paragraph(view, (size_t)fprintf(view->out, "  %-7s ", line->label), line->words);
}

static void draw_notes(const struct view *view, const char *const *notes, size_t count, size_t most)
{
    if (count)
        fputc('\n', view->out);
    text_style(view, WARNING);
    for (size_t i = 0; i < smaller(count, most); i++) {
        fputs("  ! ", view->out);
        text_paragraph(view, 4, notes[i]);
    }
    if (count > most)
        fprintf(view->out, "  ! and %zu more, in --format json\n", count - most);
    text_style(view, PLAIN);
}

/* `all_clear` has no words if there are findings. */
static void draw_findings_title(const struct view *view, struct all_clear all_clear,
                                bool is_by_step, uint64_t suppressed)
{
    const char *saving = is_by_step ? "could save, a step" : "could save";

    fputc('\n', view->out);
    text_style(view, all_clear.is_clean ? GOOD : BOLD);
    if (all_clear.words)
        text_paragraph(view, 0, all_clear.words);
    else
        fprintf(view->out, "%-*s%s\n", (int)(view->width - strlen(saving)), "What to fix", saving);
    text_style(view, PLAIN);
    if (suppressed)
        fprintf(view->out, "  (%s suppressed)\n", COUNT(suppressed));
}

/* The first footnote stands for them all. */
static void draw_footnotes(const struct view *view, const struct finding *first, size_t count)
{
    struct arena arena = {0};

    fputs("  Also: ", view->out);
    text_paragraph(
        view, strlen("  Also: "),
        arena_format(&arena, "%s, %s%s. That is harmless for what is needed until the end.  [%s]",
                     first->title, first->evidence,
                     count > 1 ? arena_format(&arena, ", and the like at %s more line%s",
                                              COUNT(count - 1), PLURAL(count - 1))
                               : "",
                     first->rule));
    if (view->shows_stacks)
        text_stack(view, first->stack);
    arena_free(&arena);
}

static const char *saving_words(struct arena *arena, const struct finding *finding, bool is_by_step)
{
    if (!finding->has_saving)
        return "";
    if (!is_by_step || finding->step_ns)
        return arena_format(arena, "  %s",
                            TIME(is_by_step ? finding->step_ns : finding->saving_ns));
    return arena_format(arena, "  %s %s", TIME(finding->saving_ns),
                        finding->happens_once ? "once" : "in all");
}

/* What does not fit beside the saving goes on a line of its own. */
static void draw_title(const struct view *view, struct arena *arena, const char *title,
                       const char *saving)
{
    size_t room = view->width - FINDING_INDENT;
    const char *head = title;

    while (escape_width(head) > room - strlen(saving) && strchr(head, ' '))
        head = arena_text(arena, head, (size_t)(strrchr(head, ' ') - head));

    const char *rest = title + strlen(head);

    text_style(view, BOLD);

    size_t used = escape_fit(view->out, head, room - strlen(saving));

    text_style(view, PLAIN);
    fprintf(view->out, "%*s\n", *saving ? (int)(room - used) : 0, saving);
    if (!*rest)
        return;
    fprintf(view->out, "%*s", FINDING_INDENT, "");
    text_style(view, BOLD);
    text_paragraph(view, FINDING_INDENT, rest + 1);
    text_style(view, PLAIN);
}

static void draw_finding(const struct view *view, size_t place, const struct finding *finding,
                         const struct replay *replay, const char *whose, bool is_by_step)
{
    struct arena arena = {0};

    fprintf(view->out, "%3zu  ", place);
    draw_title(view, &arena, finding->title, saving_words(&arena, finding, is_by_step));
    fprintf(view->out, "%*s", FINDING_INDENT, "");
    text_paragraph(view, FINDING_INDENT,
                   arena_format(&arena, "%s%s  [%s]", finding->evidence, whose, finding->rule));
    if (finding->line)
        text_source(view, FINDING_INDENT, replay, finding->line->location.frame);
    fprintf(view->out, "%*s", FINDING_INDENT, "");
    text_paragraph(view, FINDING_INDENT, finding->advice);
    if (view->shows_stacks)
        text_stack(view, finding->stack);
    arena_free(&arena);
}

static void draw_more(const struct view *view, size_t count)
{
    if (count > view->top)
        fprintf(view->out, "     and %zu more (--top all)\n", count - view->top);
}

static void draw_chart(const struct view *view, const struct table *table,
                       const struct profile *profile)
{
    uint64_t highest = 0;

    VEC_EACH(row, table->rows)
        highest = larger(highest, row->cells[1].number);
    if (!highest)
        return;
    text_style(view, BOLD);
    fprintf(view->out, "\nLive device and managed memory%s\n", table->is_incomplete ? "*" : "");
    text_style(view, PLAIN);
    for (uint64_t level = CHART_ROWS; level-- > 0;) {
        int blanks = 0;

        fprintf(view->out, "%10s |", level == CHART_ROWS - 1 ? BYTES(highest) : "");
        VEC_EACH(row, table->rows) {
            uint64_t bytes = row->cells[1].number;
            uint64_t halves =
                bytes ? larger(1, scaled(UINT64_C(2) * CHART_ROWS, bytes, highest)) : 0;

            if (halves <= 2 * level) {
                blanks++;
                continue;
            }
            fprintf(view->out, "%*s%c", blanks, "", halves > 2 * level + 1 ? '#' : '.');
            blanks = 0;
        }
        fputc('\n', view->out);
    }
    fprintf(view->out, "%10s  0 s%*s\n", "", (int)table->rows.count - 3,
            TIME(profile->replay->end_ns));
}

static bool is_shown(const struct view *view, const struct section *section)
{
    if (view->sections.count)
        return view_asked_for(view, section);
    return !(section->flags & (ON_REQUEST | FACTS)) ||
           (view->shows_stacks && (section->flags & WITH_STACKS));
}

static bool has_telling_rows(const struct table *table)
{
    VEC_EACH(row, table->rows)
        if (!row->is_dull && !table->is_dull)
            return true;
    return false;
}

static void draw_table(const struct view *view, const struct table *table,
                       const struct profile *profile)
{
    struct view own = *view;

    if (profile && view_is_brief(view) && !view->is_top_given &&
        selection_is_short(table->section, profile))
        own.top = SHORT_TABLE_ROWS;
    text_table(&own, table);
}

static void draw_tables(const struct view *view, struct profile *profile, struct job *job)
{
    struct arena names = {0};
    const char *left_out = "";

    for (const struct section *section = section_table; section->name; section++) {
        struct arena arena = {0};

        if (!is_shown(view, section) || !section->of_job != !job || (section->flags & FINDINGS))
            continue;

        struct table table = table_build(&arena, section, profile, job);

        table = table_upright(&table);
        if (profile && view_is_brief(view) && !selection_has(section, profile))
            left_out = has_telling_rows(&table)
                           ? arena_format(&names, "%s%s, ", left_out, section->name)
                           : left_out;
        else if (section->flags & CHART)
            draw_chart(view, &table, profile);
        else
            draw_table(view, &table, profile);
        arena_free(&arena);
    }
    if (*left_out) {
        fputc('\n', view->out);
        text_style(view, DIM);
        text_paragraph(view, 0, arena_format(&names, "More with --section: %sor all.", left_out));
        text_style(view, PLAIN);
    }
    arena_free(&names);
}

static bool shows_findings(const struct view *view)
{
    VEC_EACH(section, view->sections)
        if ((*section)->flags & FINDINGS)
            return true;
    return !view->sections.count;
}

static void draw_process(const struct view *view, struct profile *profile)
{
    struct summary summary;

    summary_of_process(&profile->replay->arena, profile, &summary);
    draw_summary(view, &summary);
    draw_notes(view, profile->verdict.notes.at, profile->verdict.notes.count, SIZE_MAX);
    if (!view->sections.count)
        text_account(view, profile, "");
    if (shows_findings(view)) {
        const struct verdict *verdict = &profile->verdict;
        size_t count = verdict->findings.count;
        bool is_by_step = false;

        while (count && verdict->findings.at[count - 1].is_footnote && !view->sections.count)
            count--;
        for (size_t i = 0; i < smaller(count, view->top); i++)
            is_by_step |= verdict->findings.at[i].step_ns > 0;
        if (!count && !view->sections.count)
            text_hints(view, profile, false);
        draw_findings_title(view,
                            count ? (struct all_clear){0}
                                  : all_clear_of_process(&profile->replay->arena, &profile->model),
                            is_by_step, verdict->suppressed);
        for (size_t i = 0; i < smaller(count, view->top); i++)
            draw_finding(view, i + 1, &verdict->findings.at[i], profile->replay, "", is_by_step);
        draw_more(view, count);
        if (count < verdict->findings.count)
            draw_footnotes(view, &verdict->findings.at[count], verdict->findings.count - count);
        if (count && !view->sections.count)
            text_hints(view, profile, true);
    }
    draw_tables(view, profile, NULL);
}

static void draw_job(const struct view *view, struct job *job)
{
    struct summary summary;
    uint64_t suppressed = job->verdict.suppressed + job->suppressed;

    summary_of_job(&job->arena, job, &summary);
    draw_summary(view, &summary);
    draw_notes(view, job->remarks.at, job->remarks.count, SIZE_MAX);
    draw_notes(view, job->notes.at, job->notes.count, MAX_JOB_NOTES);

    bool has_account = job->typical && !view->sections.count;

    if (has_account)
        text_account(view, job->typical, account_whose(&job->arena, job));
    if (shows_findings(view)) {
        size_t count = job->findings.count;
        bool is_by_step = false;

        while (count && job->findings.at[count - 1]->finding->is_footnote && !view->sections.count)
            count--;
        for (size_t i = 0; i < smaller(count, view->top); i++)
            is_by_step |= job->findings.at[i]->finding->step_ns > 0;
        if (!count && has_account)
            text_hints(view, job->typical, false);
        draw_findings_title(view,
                            count ? (struct all_clear){0} : all_clear_of_job(&job->arena, job),
                            is_by_step, suppressed);
        for (size_t i = 0; i < smaller(count, view->top); i++)
            draw_finding(view, i + 1, job->findings.at[i]->finding,
                         job_replay_near(job, job->findings.at[i]->rank),
                         account_finding_whose(&job->arena, job->findings.at[i]), is_by_step);
        draw_more(view, count);
        if (count < job->findings.count)
            draw_footnotes(view, job->findings.at[count]->finding, job->findings.count - count);
        if (count && has_account)
            text_hints(view, job->typical, true);
    }
    draw_tables(view, NULL, job);
}

/* The job's own report has the findings of its processes. */
static bool asks_for_each(const struct view *view)
{
    VEC_EACH(section, view->sections)
        if (!(*section)->of_job && !((*section)->flags & FINDINGS))
            return true;
    return false;
}

void view_text(const struct view *view, struct run *run)
{
    struct job job;

    job_build(&job, run);

    /* A launcher that only asks how many GPUs there are should not turn one report into two. */
    bool has_one_worker = job.workers.count == 1 && job.ranks <= 1 && !view->shows_each;

    if (view_asked_for_job(view) || (view_is_job(view, &job) && !has_one_worker)) {
        bool shows_each = view->shows_each || asks_for_each(view);

        draw_job(view, &job);
        for (size_t i = 0; shows_each && i < job.processes.count; i++) {
            struct profile *profile = job_profile(&job, job.processes.at[i]);

            fputs("\n\n", view->out);
            if (profile)
                draw_process(view, profile);
            job_release_profile(&job, job.processes.at[i]);
        }
        if (!shows_each)
            fprintf(view->out, "\nFor one process in full, add --%s N to cuprof report.\n",
                    job.ranks ? "rank" : "pid");
    } else {
        draw_process(view, job_lone_profile(&job));
        if (job.processes.count > 1)
            fprintf(view->out,
                    "\nOther processes that started CUDA but gave it no work: %zu (--each shows "
                    "them).\n",
                    job.processes.count - 1);
    }
    job_free(&job);
}
