/* Any section as a table. tables.js sorts it and opens its rows. */
#include "report/views/page/launches.h"
#include "report/views/page/parts.h"

#include <inttypes.h>
#include <stdlib.h>

struct shown_table {
    const struct table *table;
    const struct named_kernels *kernels;
    VEC(const struct row *) rows;
    size_t count; /* of rows, with those past the page's limit */
    bool *is_numeric;
};

/* The threads or blocks in a shape such as "16x8", or -1 for any other text. */
static double volume_of(const char *words)
{
    double volume = 1;

    for (char *end; *words >= '0' && *words <= '9'; words = end + 1) {
        volume *= (double)strtoull(words, &end, 10);
        if (*end != 'x')
            return *end ? -1 : volume;
    }
    return -1;
}

static bool is_numeric(const struct shown_table *shown, size_t column)
{
    bool any = false;

    if (shown->table->columns[column].unit != AS_TEXT)
        return true;
    VEC_EACH(row, shown->rows) {
        const struct cell *cell = &(*row)->cells[column];

        if (cell->is_known && volume_of(cell->text) < 0)
            return false;
        any |= cell->is_known;
    }
    return any;
}

static const char *sort_key(struct page *page, const struct cell *cell, enum unit unit)
{
    if (!cell->is_known)
        return "data-value=-1";
    if (unit == AS_TEXT)
        return PAGE_SAY("data-value=%.0f", volume_of(cell->text));
    if (unit_is_real(unit))
        return PAGE_SAY("data-value=%.9g", cell->real);
    return PAGE_SAY("data-value=%" PRIu64, cell->number);
}

/* NULL if the table has no such column. */
static const char *text_under(const struct table *table, const struct row *row, const char *key)
{
    for (size_t i = 0; i < table->column_count; i++)
        if (table->columns[i].unit == AS_TEXT && table->columns[i].key &&
            strcmp(table->columns[i].key, key) == 0)
            return row->cells[i].text;
    return NULL;
}

/* What the row's dialog shows beside its cells. */
static void write_details(struct page *page, const struct shown_table *shown, const struct row *row)
{
    const struct table *table = shown->table;
    const struct kernel *own =
        launches_kernel(shown->kernels, text_under(table, row, "short_name"));
    const struct kernel *named = launches_kernel(shown->kernels, text_under(table, row, "kernel"));
    const char *name = named ? named->name : text_under(table, row, "name");

    for (size_t i = 0; i < table->column_count; i++)
        if (table->columns[i].unit == AS_STACK && page_stack(page, row->cells[i].stack))
            fprintf(page->out, " data-stack=%" PRIu64, page_stack(page, row->cells[i].stack));
    if (name)
        fprintf(page->out, " data-name=%" PRIu64, page_word(page, name));
    if (own)
        launches_write(page, shown->kernels, own);
}

static void write_row(struct page *page, const struct shown_table *shown, const struct row *row)
{
    const struct table *table = shown->table;

    fputs("<tr", page->out);
    write_details(page, shown, row);
    fputc('>', page->out);
    for (size_t i = 0; i < table->column_count; i++) {
        enum unit unit = table->columns[i].unit;

        if (table->columns[i].title)
            page_element(page, "td",
                         shown->is_numeric[i] ? sort_key(page, &row->cells[i], unit) : "",
                         cell_words(table->arena, &row->cells[i], unit));
    }
    fputs("</tr>\n", page->out);
}

static const char *title_of(const struct table *table)
{
    for (size_t i = 0; i < table->column_count; i++)
        if (table->columns[i].title)
            return table->columns[i].title;
    return table->section->name;
}

static void write_body(struct page *page, struct shown_table *shown)
{
    const struct table *table = shown->table;

    shown->is_numeric = arena_alloc(table->arena, table->column_count * sizeof(bool));
    fprintf(page->out, "<div class=scroller><table data-section=%s><thead><tr>",
            table->section->name);
    for (size_t i = 0; i < table->column_count; i++) {
        if (!table->columns[i].title)
            continue;
        shown->is_numeric[i] = is_numeric(shown, i);
        page_element(page, "th", shown->is_numeric[i] ? "class=number" : "",
                     table->columns[i].title);
    }
    fputs("</tr></thead><tbody>\n", page->out);
    VEC_EACH(row, shown->rows)
        write_row(page, shown, *row);
    fputs("</tbody></table></div>\n", page->out);
}

/* It starts open if the text would show it. */
static void write_table(struct page *page, const struct table *table,
                        const struct named_kernels *kernels)
{
    bool is_asked = view_asked_for(page->view, table->section);
    struct shown_table shown = {table, kernels};

    VEC_EACH(row, table->rows)
        if ((!row->is_dull || is_asked) && shown.count++ < page->limits.rows)
            VEC_PUSH(table->arena, shown.rows, row);
    if (!shown.count) {
        if (is_asked && table->is_measured)
            fprintf(page->out, "<p class=aside>%s: none</p>\n", table->section->name);
        return;
    }
    fprintf(page->out, "<details class=table%s><summary>",
            is_asked || !(table->is_dull || table->section->flags & ON_REQUEST) ? " open" : "");
    page_text(page, title_of(table));
    fprintf(page->out, "%s <small>%s row%s%s</small></summary>\n", table->is_incomplete ? "*" : "",
            COUNT(shown.count), PLURAL(shown.count),
            table->is_estimated ? ", estimated from samples" : "");
    write_body(page, &shown);
    if (shown.count > shown.rows.count)
        fprintf(page->out,
                "<p class=aside>The first %s are here; --format csv --section %s has them all.</p>",
                COUNT(shown.rows.count), table->section->name);
    if (table->is_incomplete)
        page_element(page, "p", "class=note",
                     "* Records are missing, so the figures above are affected.");
    if (table->footnote)
        page_element(page, "p", "class=aside", table->footnote);
    fputs("</details>\n", page->out);
}

/* Unasked, the page does not repeat what its opening and its timelines show. */
static bool is_shown(const struct view *view, const struct section *section)
{
    return view->sections.count ? view_asked_for(view, section)
                                : !(section->flags & (FINDINGS | FACTS | CHART));
}

void page_write_tables(struct page *page, struct profile *profile, struct job *job)
{
    const struct profile *asked = job ? job->typical : profile;
    struct named_kernels kernels =
        launches_index(&page->arena, asked ? &asked->model : NULL,
                       job && asked ? PAGE_SAY(" in %s", replay_process_name(asked->replay)) : "");
    const char *unmeasured = "";

    fputs("<h2>Tables</h2>\n", page->out);
    for (const struct section *section = section_table; section->name; section++) {
        struct arena arena = {0};

        if (!section->of_job != !job || !is_shown(page->view, section))
            continue;

        struct table table = table_build(&arena, section, profile, job);

        if (!table.is_measured)
            unmeasured = PAGE_SAY("%s%s%s", unmeasured, *unmeasured ? ", " : "", section->name);
        table = table_upright(&table);
        write_table(page, &table, &kernels);
        arena_free(&arena);
    }
    if (*unmeasured)
        fprintf(page->out, "<p class=aside>Not measured in this run: %s.</p>\n", unmeasured);
}
