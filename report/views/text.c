/* The report for a terminal. */
#include "report/util/escape.h"
#include "report/views/account.h"
#include "report/views/excerpts.h"
#include "report/views/views.h"

#include <inttypes.h>

enum { CHART_ROWS = 5, FINDING_INDENT = 5, SAVING_WIDTH = 10, MAX_JOB_NOTES = 12 };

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

static void draw_account(const struct view *view, const struct model *model, const char *whose)
{
    enum { BAR = 12, LABEL = 14, BEFORE_WORDS = 2 + 7 + 6 + 2 + BAR + 2 + LABEL + 1 };
    struct arena arena = {0};
    struct account_lines lines = account_lines_of(&arena, model);
    uint64_t wall = replay_wall_ns(model->replay), largest = 0;

    VEC_EACH(line, lines.list)
        largest = larger(largest, line->ns);
    if (lines.list.count) {
        text_style(view, BOLD);
        fprintf(view->out, "\nWhere the time went%s%s\n", whose,
                replay_lacks(model->replay, LOSS_GPU) ? "*" : "");
        text_style(view, PLAIN);
    }
    VEC_EACH(line, lines.list) {
        fprintf(view->out, "  %7s%6s  %-*.*s  %-*s ", TIME(line->ns), SHARE(line->ns, wall), BAR,
                (int)scaled(BAR, line->ns + largest / BAR / 2, largest), "############", LABEL,
                line->label);
        text_paragraph(view, BEFORE_WORDS, line->words);
        if (view->shows_stacks)
            text_stack(view, line->stack);
    }
    if (lines.kernel_hint) {
        fputs("  ", view->out);
        text_paragraph(view, 2, lines.kernel_hint);
    }
    arena_free(&arena);
}

/* `all_clear` is NULL if there are findings. */
static void draw_findings_title(const struct view *view, const char *all_clear, uint64_t suppressed)
{
    fputc('\n', view->out);
    text_style(view, all_clear ? GOOD : BOLD);
    if (all_clear)
        text_paragraph(view, 0, all_clear);
    else
        fprintf(view->out, "%-*s%s\n", (int)(view->width - strlen("could save")), "What to fix",
                "could save");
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

static void draw_source(const struct view *view, size_t indent, const struct replay *replay,
                        const struct frame *frame)
{
    struct arena arena = {0};
    const char *words = excerpt_line(&arena, replay, frame);

    if (words) {
        fprintf(view->out, "%*s", (int)indent, "");
        text_style(view, DIM);
        escape_fit(view->out, arena_format(&arena, "%" PRIu32 " | %s", frame->line, words),
                   view->width - indent);
        text_style(view, PLAIN);
        fputc('\n', view->out);
    }
    arena_free(&arena);
}

static void draw_finding(const struct view *view, size_t place, const struct finding *finding,
                         const struct replay *replay, const char *whose)
{
    struct arena arena = {0};
    size_t room = view->width - FINDING_INDENT - SAVING_WIDTH;

    fprintf(view->out, "%3zu  ", place);
    text_style(view, BOLD);

    size_t used =
        escape_fit(view->out, finding->title, room + (finding->has_saving ? 0 : SAVING_WIDTH));

    text_style(view, PLAIN);
    if (finding->has_saving)
        fprintf(view->out, "%*s", (int)(room - used + SAVING_WIDTH), TIME(finding->saving_ns));
    fprintf(view->out, "\n%*s", FINDING_INDENT, "");
    text_paragraph(view, FINDING_INDENT,
                   arena_format(&arena, "%s%s  [%s]", finding->evidence, whose, finding->rule));
    if (finding->line)
        draw_source(view, FINDING_INDENT, replay, finding->line->location.frame);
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

static void draw_tables(const struct view *view, struct profile *profile, struct job *job)
{
    for (const struct section *section = section_table; section->name; section++) {
        struct arena arena = {0};

        if (!is_shown(view, section) || !section->of_job != !job || (section->flags & FINDINGS))
            continue;

        struct table table = table_build(&arena, section, profile, job);

        table = table_upright(&table);
        if (section->flags & CHART)
            draw_chart(view, &table, profile);
        else
            text_table(view, &table);
        arena_free(&arena);
    }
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
        draw_account(view, &profile->model, "");
    if (shows_findings(view)) {
        const struct verdict *verdict = &profile->verdict;
        size_t count = verdict->findings.count;

        while (count && verdict->findings.at[count - 1].is_footnote && !view->sections.count)
            count--;
        draw_findings_title(
            view, count ? NULL : account_all_clear(&profile->replay->arena, &profile->model),
            verdict->suppressed);
        for (size_t i = 0; i < smaller(count, view->top); i++)
            draw_finding(view, i + 1, &verdict->findings.at[i], profile->replay, "");
        draw_more(view, count);
        if (count < verdict->findings.count)
            draw_footnotes(view, &verdict->findings.at[count], verdict->findings.count - count);
    }
    draw_tables(view, profile, NULL);
}

static void draw_job(const struct view *view, struct job *job)
{
    struct summary summary;
    uint64_t suppressed = job->verdict.suppressed;

    summary_of_job(&job->arena, job, &summary);
    draw_summary(view, &summary);
    draw_notes(view, job->remarks.at, job->remarks.count, SIZE_MAX);
    draw_notes(view, job->notes.at, job->notes.count, MAX_JOB_NOTES);
    VEC_EACH(profile, job->run->profiles)
        suppressed += (*profile)->verdict.suppressed;
    if (job->typical && !view->sections.count)
        draw_account(view, &job->typical->model, account_whose(&job->arena, job));
    if (shows_findings(view)) {
        size_t count = job->findings.count;

        while (count && job->findings.at[count - 1]->finding->is_footnote && !view->sections.count)
            count--;
        draw_findings_title(view, count ? NULL : account_job_all_clear(&job->arena, job),
                            suppressed);
        for (size_t i = 0; i < smaller(count, view->top); i++)
            draw_finding(view, i + 1, job->findings.at[i]->finding,
                         job->findings.at[i]->rank->profile->replay,
                         account_finding_whose(&job->arena, job->findings.at[i]));
        draw_more(view, count);
        if (count < job->findings.count)
            draw_footnotes(view, job->findings.at[count]->finding, job->findings.count - count);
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
    bool has_one_worker = job.active.count == 1 && job.ranks <= 1 && !view->shows_each;

    if (view_asked_for_job(view) || (view_is_job(view, &job) && !has_one_worker)) {
        bool shows_each = view->shows_each || asks_for_each(view);

        draw_job(view, &job);
        for (size_t i = 0; shows_each && i < run->profiles.count; i++) {
            fputs("\n\n", view->out);
            draw_process(view, run->profiles.at[i]);
        }
        if (!shows_each)
            fprintf(view->out, "\nFor one process in full, add --%s N to cuprof report.\n",
                    job.ranks ? "rank" : "pid");
    } else {
        draw_process(view, has_one_worker ? job.active.at[0] : run->profiles.at[0]);
        if (run->profiles.count > 1)
            fprintf(view->out,
                    "\nOther processes that started CUDA but gave it no work: %zu (--each shows "
                    "them).\n",
                    run->profiles.count - 1);
    }
    job_free(&job);
}
