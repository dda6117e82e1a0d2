/* What the page opens with. It says what the text's first screen says. */
#include "report/views/account.h"
#include "report/views/all_clear.h"
#include "report/views/excerpts.h"
#include "report/views/kernel_hints.h"
#include "report/views/page/answers.h"
#include "report/views/page/parts.h"

#include <inttypes.h>

struct shown_finding {
    const struct finding *finding;
    const struct replay *replay;
    const char *whose;
    const struct profile *profile; /* that has it; NULL if that is not in memory */
};

struct shown_findings {
    VEC(struct shown_finding) list; /* footnotes last */
    uint64_t suppressed;
    struct all_clear all_clear;
};

/* Wide spaces part the phrases of a line, so it should break there first. */
static void write_phrases(struct page *page, const char *words)
{
    fputs("<dd>", page->out);
    for (const char *end; (end = strstr(words, "   ")); words = end + strspn(end, " ")) {
        page_element(page, "span", "", arena_text(&page->arena, words, (size_t)(end - words)));
        fputc(' ', page->out);
    }
    page_element(page, "span", "", words);
    fputs("</dd>", page->out);
}

static void write_summary(struct page *page, const struct summary *summary)
{
    fputs("<dl class=summary>", page->out);
    VEC_EACH(line, summary->lines) {
        if (*line->label) {
            fputs(line == summary->lines.at ? "<div>" : "</div><div>", page->out);
            page_element(page, "dt", "", line->label);
        }
        write_phrases(page, line->words);
    }
    fputs(summary->lines.count ? "</div></dl>\n" : "</dl>\n", page->out);
}

static void write_more(struct page *page, size_t count, size_t shown)
{
    if (count > shown)
        fprintf(page->out, "<p class=aside>And %s more, in --format json.</p>\n",
                COUNT(count - shown));
}

static void write_notes(struct page *page, const char *const *notes, size_t count)
{
    for (size_t i = 0; i < smaller(count, page->limits.notes); i++)
        page_element(page, "p", "class=note", notes[i]);
    write_more(page, count, page->limits.notes);
}

static void write_stack_button(struct page *page, const struct stack *stack)
{
    uint64_t number = page_stack(page, stack);

    if (number)
        fprintf(page->out, "<button data-stack=%" PRIu64 ">Stack</button>", number);
}

static void write_hint(struct page *page, const struct replay *replay,
                       const struct kernel_hint *hint)
{
    page_element(page, "p", "", hint->words);
    VEC_EACH(line, hint->lines) {
        const char *source = excerpt_line(&page->arena, replay, line->frame);

        fprintf(page->out, "<p class=aside><b>%s</b> ", figure_share(line->share).text);
        page_text(page, PAGE_SAY("%s: %s ", line->place, line->words));
        if (source)
            page_element(page, "code", "", source);
        fputs("</p>\n", page->out);
    }
}

static void write_account(struct page *page, const struct profile *profile, const char *whose)
{
    struct account_lines lines = account_lines_of(&page->arena, &profile->model, whose);
    struct kernel_hints hints = kernel_hints_of(&page->arena, profile);

    if (!lines.list.count || page->view->sections.count)
        return;
    fputs("<section class=spent>", page->out);
    page_element(page, "h2", "", lines.title);
    fputs("<ul class=account>\n", page->out);
    VEC_EACH(line, lines.list) {
        fprintf(page->out,
                "<li><b class=figure>%s</b> <span class=figure>%s</span> <span class=bar>"
                "<i data-kind=%s style=width:%.1f%%></i></span> ",
                TIME(line->ns), SHARE(line->ns, lines.whole_ns), line->kind,
                100 * ratio(line->ns, lines.whole_ns));
        page_element(page, "b", "class=cause data-title", line->label);
        fputc(' ', page->out);
        page_element(page, "span", "class=words data-title", line->words);
        write_stack_button(page, line->stack);
        fputs("</li>\n", page->out);
    }
    fputs("</ul>\n", page->out);
    if (lines.outside)
        page_element(page, "p", "class=aside", lines.outside);
    VEC_EACH(hint, hints.list) {
        write_hint(page, profile->replay, hint);
        page_link_kernel_source(page, profile, hint->kernel);
    }
    if (replay_measured(profile->replay, MEASURED_HOST))
        page_element(page, "p", "class=aside",
                     "A gap's length is measured, and samples divide it among lines.");
    fputs("</section>\n", page->out);
}

static size_t shared_indent(const struct excerpt *excerpt)
{
    size_t least = SIZE_MAX;

    VEC_EACH(line, excerpt->lines)
        if ((*line)[strspn(*line, " \t")])
            least = smaller(least, strspn(*line, " \t"));
    return least;
}

static const char *why_no_source(struct page *page, const struct frame *frame, bool is_outdated)
{
    if (is_outdated)
        return PAGE_SAY("%s is newer than the code that ran, so its lines are not shown.",
                        frame->file);
    if (!frame_is_users(frame))
        return "No source is shown, since this is a library's code.";
    if (!frame->file || !frame->line)
        return "No source is shown, since this code has no line numbers; -g adds them.";
    return PAGE_SAY(
        "No source is shown: %s is not a source file on this machine. cuprof pack --source "
        "brings one along.",
        frame->file);
}

static void write_excerpt(struct page *page, const struct replay *replay, const struct frame *frame)
{
    struct excerpt excerpt = excerpt_of(&page->arena, replay, frame);
    size_t indent = shared_indent(&excerpt);

    if (!excerpt.lines.count) {
        if (frame)
            page_element(page, "p", "class=aside", why_no_source(page, frame, excerpt.is_outdated));
        return;
    }
    fputs("<figure class=source>", page->out);
    page_element(page, "figcaption", "", frame->file);
    fputs("<pre tabindex=0>", page->out);
    for (size_t i = 0; i < excerpt.lines.count; i++) {
        const char *tag = excerpt.first + i == frame->line ? "mark" : "span",
                   *line = excerpt.lines.at[i];

        fprintf(page->out, "<%s data-line=%zu>", tag, excerpt.first + i);
        page_code(page, line + strnlen(line, indent));
        fprintf(page->out, "\n</%s>", tag);
    }
    fputs("</pre></figure>", page->out);
}

/* The user's frame that called `frame`, or NULL. */
static const struct frame *caller_of(const struct stack *stack, const struct frame *frame)
{
    const struct frame *each;

    for (size_t i = 0; stack && (each = frames_users(&stack->frames, i)); i++)
        if (each == frame)
            return frames_users(&stack->frames, i + 1);
    return NULL;
}

/* A helper's line says little without the line that called it. */
static void write_caller(struct page *page, const struct replay *replay, const struct frame *caller)
{
    const char *source = caller ? excerpt_line(&page->arena, replay, caller) : NULL;

    if (!source)
        return;
    fputs("<details class=caller><summary>", page->out);
    page_text(page, PAGE_SAY("Called from %s: ", frame_label(&page->arena, caller)));
    page_element(page, "code", "", source);
    fputs("</summary>", page->out);
    write_excerpt(page, replay, caller);
    fputs("</details>", page->out);
}

static void write_finding(struct page *page, size_t place, const struct shown_finding *shown)
{
    const struct finding *finding = shown->finding;
    const struct line *inner = finding->stack ? finding->stack->line : NULL;

    fputs("<li><header>", page->out);
    page_element(page, "h3", PAGE_SAY("data-title data-place=%zu", place), finding->title);
    if (finding->step_ns)
        fprintf(page->out, " <span class=saving>could save <b>%s</b> a step</span>",
                TIME(finding->step_ns));
    else if (finding->has_saving)
        fprintf(page->out, " <span class=saving>could save <b>%s</b></span>",
                TIME(finding->saving_ns));
    fputs("</header>", page->out);
    page_element(page, "p", "", PAGE_SAY("%s%s", finding->evidence, shown->whose));
    page_element(page, "p", "class=advice", finding->advice);
    if (finding->is_footnote)
        page_element(page, "p", "", "That is harmless for what is needed until the end.");
    if (finding->line)
        write_excerpt(page, shown->replay, finding->line->location.frame);
    if (inner && inner != finding->line)
        write_excerpt(page, shown->replay, inner->location.frame);
    else if (inner)
        write_caller(page, shown->replay, caller_of(finding->stack, inner->location.frame));
    fputs("<footer>", page->out);
    write_stack_button(page, finding->stack);
    page_link_finding_source(page, shown->profile, finding);
    page_element(page, "code", "", finding->rule);
    fputs("</footer></li>\n", page->out);
}

static void write_list(struct page *page, const struct shown_finding *list, size_t count)
{
    enum { UNFOLDED = 4 };
    size_t shown = smaller(count, page->limits.findings);
    bool folds = shown > UNFOLDED + 1;

    fputs("<ol class=findings>\n", page->out);
    for (size_t i = 0; i < shown; i++) {
        if (folds && i == UNFOLDED)
            fprintf(page->out, "</ol><details><summary>%s more</summary><ol class=findings>\n",
                    COUNT(count - i));
        write_finding(page, i + 1, &list[i]);
    }
    fputs("</ol>\n", page->out);
    write_more(page, count, shown);
    if (folds)
        fputs("</details>\n", page->out);
}

static void write_footnotes(struct page *page, const struct shown_finding *list, size_t count)
{
    fputs("<details class=footnotes>", page->out);
    page_element(page, "summary", "",
                 PAGE_SAY("Also: %s%s", list->finding->title,
                          count > 1 ? PAGE_SAY(", and the like at %s more line%s", COUNT(count - 1),
                                               PLURAL(count - 1))
                                    : ""));
    write_list(page, list, count);
    fputs("</details>\n", page->out);
}

static void write_findings(struct page *page, const struct shown_findings *findings)
{
    size_t all = findings->list.count, count = all;

    while (count && findings->list.at[count - 1].finding->is_footnote)
        count--;
    fputs("<section class=to-fix><h2>What to fix</h2>\n", page->out);
    if (count)
        write_list(page, findings->list.at, count);
    else
        page_element(page, "p", "class=all-clear", findings->all_clear.words);
    if (findings->suppressed)
        fprintf(page->out, "<p class=aside>%s suppressed</p>\n", COUNT(findings->suppressed));
    if (count < all)
        write_footnotes(page, findings->list.at + count, all - count);
    fputs("</section>\n", page->out);
}

void page_write_process_opening(struct page *page, struct profile *profile)
{
    struct shown_findings findings = {.suppressed = profile->verdict.suppressed,
                                      all_clear_of_process(&page->arena, &profile->model)};
    struct summary summary;

    summary_of_process(&page->arena, profile, &summary);
    write_summary(page, &summary);
    write_notes(page, profile->verdict.notes.at, profile->verdict.notes.count);
    write_account(page, profile, "");
    VEC_EACH(finding, profile->verdict.findings)
        VEC_PUSH(&page->arena, findings.list,
                 (struct shown_finding){finding, profile->replay, "", profile});
    write_findings(page, &findings);
}

void page_write_job_opening(struct page *page, struct job *job)
{
    struct shown_findings findings = {.all_clear = all_clear_of_job(&page->arena, job)};
    struct summary summary;

    summary_of_job(&page->arena, job, &summary);
    write_summary(page, &summary);
    write_notes(page, job->remarks.at, job->remarks.count);
    write_notes(page, job->notes.at, job->notes.count);
    if (job->typical)
        write_account(page, job->typical, account_whose(&page->arena, job));
    findings.suppressed = job->verdict.suppressed + job->suppressed;
    VEC_EACH(merged, job->findings)
        VEC_PUSH(&page->arena, findings.list,
                 (struct shown_finding){(*merged)->finding, job_replay_near(job, (*merged)->rank),
                                        account_finding_whose(&page->arena, *merged),
                                        (*merged)->rank->profile});
    write_findings(page, &findings);
}
