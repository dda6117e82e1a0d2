/* The report as one self-contained page. page.js draws the chart and the flame graph. */
#include "report/util/escape.h"
#include "report/util/json.h"
#include "report/views/flames.h"
#include "report/views/views.h"

#include <inttypes.h>

enum { MAX_PROCESSES = 32 };

static const char style[] = {
#include "report/page.css.inc"
    0};
static const char script[] = {
#include "report/page.js.inc"
    0};

static void element(FILE *out, const char *tag, const char *attributes, const char *words)
{
    fprintf(out, "<%s%s%s>", tag, *attributes ? " " : "", attributes);
    escape_write(out, words, FOR_HTML);
    fprintf(out, "</%s>", tag);
}

static void write_summary(FILE *out, const struct summary *summary)
{
    fputs("<dl>", out);
    VEC_EACH(line, summary->lines) {
        element(out, "dt", "", line->label);
        element(out, "dd", "", line->words);
    }
    fputs("</dl>\n", out);
}

static void write_notes(FILE *out, const char *const *notes, size_t count)
{
    for (size_t i = 0; i < count; i++)
        element(out, "p", "class=note", notes[i]);
}

static void write_finding(FILE *out, const struct finding *finding, const char *whose)
{
    fputs("<li>", out);
    if (finding->has_saving)
        fprintf(out, "<span class=saving>could save %s</span>", TIME(finding->saving_ns));
    element(out, "b", "", finding->title);
    element(out, "code", "", finding->rule);
    if (whose)
        element(out, "code", "", whose);
    element(out, "p", "", finding->evidence);
    element(out, "p", "class=advice", finding->advice);
    fputs("</li>\n", out);
}

static void open_findings(FILE *out, size_t count)
{
    fprintf(out, "<h2>What to fix</h2>%s<ol class=findings>\n",
            count ? "" : "<p>Found nothing to fix.</p>");
}

static void write_row(FILE *out, const struct table *table, const struct row *row)
{
    const struct column *last = &table->columns[table->column_count - 1];

    fputs("<tr", out);
    if (last->unit == AS_STACK) {
        fputs(" title=\"", out);
        escape_write(out,
                     stack_words(table->arena, row->cells[table->column_count - 1].stack, true),
                     FOR_HTML);
        fputc('"', out);
    }
    fputc('>', out);
    for (size_t i = 0; i < table->column_count; i++) {
        const struct cell *cell = &row->cells[i];
        enum unit unit = table->columns[i].unit;
        bool is_real = unit == AS_SHARE || unit == AS_RATE || unit == AS_REAL;

        if (table->columns[i].title)
            element(out, "td",
                    unit == AS_TEXT   ? ""
                    : !cell->is_known ? "data-value=-1"
                    : is_real         ? arena_format(table->arena, "data-value=%f", cell->real)
                              : arena_format(table->arena, "data-value=%" PRIu64, cell->number),
                    cell_words(table->arena, cell, unit));
    }
    fputs("</tr>\n", out);
}

static void write_table(FILE *out, const struct table *table)
{
    bool has_rows = false;

    VEC_EACH(row, table->rows)
        has_rows |= !row->is_dull;
    if (!has_rows)
        return;
    fprintf(out, "<div class=table><table data-section=%s><thead><tr>", table->section->name);
    for (size_t i = 0; i < table->column_count; i++)
        if (table->columns[i].title)
            element(out, "th",
                    table->columns[i].unit == AS_TEXT ? "tabindex=0" : "tabindex=0 class=number",
                    table->columns[i].title);
    fputs("</tr></thead><tbody>\n", out);
    VEC_EACH(row, table->rows)
        if (!row->is_dull)
            write_row(out, table, row);
    fputs("</tbody></table></div>\n", out);
    if (table->is_incomplete)
        element(out, "p", "class=note",
                "* Records are missing, so the figures above are affected.");
    if (table->footnote)
        element(out, "p", "class=footnote", table->footnote);
}

static void write_tables(const struct view *view, struct profile *profile, struct job *job)
{
    for (const struct section *section = section_table; section->name; section++) {
        struct arena arena = {0};

        if (!section->of_job != !job || section->of_process == table_chart ||
            (view->sections.count ? !view_asked_for(view, section) : section->flags & ON_REQUEST))
            continue;

        struct table table = table_build(&arena, section, profile, job);

        write_table(view->out, &table);
        arena_free(&arena);
    }
}

static void write_flame(void *json, const char *const *frames, size_t depth, uint64_t weight)
{
    json_open(json, NULL, '[');
    json_number(json, NULL, weight);
    for (size_t i = 0; i < depth; i++)
        json_text(json, NULL, frames[i]);
    json_close(json, ']');
}

static void write_figures(FILE *out, struct profile *profile)
{
    const struct chart *chart = &profile->model.memory.chart;
    struct json json = {out};

    fputs("<div class=figures><script type=application/json>", out);
    json_open(&json, NULL, '{');
    json_number(&json, "step", chart->width_ns);
    json_open(&json, "live", '[');
    for (size_t i = 0; i < chart->count; i++)
        json_number(&json, NULL, chart->high[i]);
    json_close(&json, ']');
    json_open(&json, "flames", '{');
    for (int weight = 0; weight < WEIGHTS; weight++) {
        json_open(&json, weight_names[weight], '[');
        flames_each(&profile->model, (enum weight)weight, write_flame, &json);
        json_close(&json, ']');
    }
    json_close(&json, '}');
    json_close(&json, '}');
    fputs("</script></div>\n", out);
}

static void write_process(const struct view *view, struct profile *profile, bool is_alone)
{
    FILE *out = view->out;
    struct summary summary;

    summary_of_process(&profile->replay->arena, &profile->model, &summary);
    fputs(is_alone ? "<section>" : "<details>", out);
    element(out, is_alone ? "h1" : "summary", "", summary.headline);
    write_summary(out, &summary);
    write_notes(out, profile->verdict.notes.at, profile->verdict.notes.count);
    open_findings(out, profile->verdict.findings.count);
    VEC_EACH(finding, profile->verdict.findings)
        write_finding(out, finding, NULL);
    fputs("</ol>\n", out);
    write_figures(out, profile);
    write_tables(view, profile, NULL);
    fputs(is_alone ? "</section>\n" : "</details>\n", out);
}

static void write_job(const struct view *view, struct job *job)
{
    FILE *out = view->out;
    struct summary summary;

    summary_of_job(&job->arena, job, &summary);
    element(out, "h1", "", summary.headline);
    write_summary(out, &summary);
    write_notes(out, job->remarks.at, job->remarks.count);
    write_notes(out, job->notes.at, job->notes.count);
    open_findings(out, job->findings.count);
    VEC_EACH(merged, job->findings)
        write_finding(out, (*merged)->finding, replay_process_name((*merged)->profile->replay));
    fputs("</ol>\n", out);
    write_tables(view, NULL, job);
    fputs("<h2>Each process</h2>\n", out);
    if (job->run->profiles.count > MAX_PROCESSES)
        fprintf(out, "<p class=footnote>The first %d are here; --rank gives any other.</p>",
                MAX_PROCESSES);
}

void view_html(const struct view *view, struct run *run)
{
    FILE *out = view->out;
    struct job job;

    job_build(&job, run);
    fputs("<!doctype html>\n<html lang=en><meta charset=utf-8>"
          "<meta name=viewport content=\"width=device-width, initial-scale=1\">"
          "<meta http-equiv=Content-Security-Policy content=\"default-src 'none'; "
          "style-src 'unsafe-inline'; script-src 'unsafe-inline'\">\n",
          out);
    element(out, "title", "",
            arena_format(&job.arena, "cuprof: %s",
                         run->profiles.at[0]->replay->header.identity.program));
    fprintf(out, "<style>\n%s</style>\n<main>\n", style);
    if (view_is_job(view, &job))
        write_job(view, &job);
    for (size_t i = 0; i < smaller(run->profiles.count, MAX_PROCESSES); i++)
        write_process(view, run->profiles.at[i], !view_is_job(view, &job));
    fprintf(out, "</main>\n<script>\n%s</script>\n</html>\n", script);
    job_free(&job);
}
