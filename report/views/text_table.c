/* Drawing on a terminal: styles, wrapped text, tables and stacks. */
#include "report/symbols/names.h"
#include "report/util/escape.h"
#include "report/util/prefix.h"
#include "report/views/selection.h"
#include "report/views/views.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/ioctl.h>

enum { WIDTH = 100, DEFAULT_TOP = 10, INDENT = 2, GAP = 2, MAX_COLUMNS = 24, NARROWEST_TEXT = 8 };
enum { WIDEST = 200, NARROWEST_NAME = 22, MAX_COMPARED = 32 };

struct view view_for(FILE *out)
{
    const char *no_colour = getenv("NO_COLOR"), *terminal = getenv("TERM");
    struct winsize window = {0};

    ioctl(fileno(out), TIOCGWINSZ, &window);

    return (struct view){.out = out,
                         .top = DEFAULT_TOP,
                         .width = larger(WIDTH, smaller(window.ws_col, WIDEST)),
                         .has_colour = isatty(fileno(out)) && !(no_colour && *no_colour) &&
                                       !(terminal && strcmp(terminal, "dumb") == 0)};
}

void text_style(const struct view *view, enum style style)
{
    static const char *const codes[] = {"0", "1", "2", "33", "32"};

    if (view->has_colour)
        fprintf(view->out, "\033[%sm", codes[style]);
}

/* A figure and its unit stay on one line. */
static size_t word_length(const char *word)
{
    static const char *const units[] = {"ns", "us", "ms", "s", "B", "KiB", "MiB", "GiB", "TiB"};
    size_t length = strcspn(word, " ");

    if (!word[length] || !length || !isdigit((unsigned char)word[length - 1]))
        return length;

    const char *next = word + length + 1;

    for (size_t i = 0; i < COUNT_OF(units); i++)
        if (has_prefix(next, units[i]) && strchr(" ,.;:)", next[strlen(units[i])]))
            return length + 1 + strcspn(next, " ");
    return length;
}

void text_paragraph(const struct view *view, size_t indent, const char *words)
{
    char *safe = escape_copy(words, FOR_TERMINAL), *rest = safe;
    size_t column = indent;

    while (*rest) {
        size_t spaces = strspn(rest, " ");
        char *word = rest + spaces, *end = word + word_length(word), saved = *end;

        *end = '\0';
        if (column > indent && column + spaces + escape_width(word) > view->width) {
            fprintf(view->out, "\n%*s", (int)indent, "");
            column = indent;
            rest = word;
        }
        column += escape_fit(view->out, rest, since(column, view->width));
        *end = saved;
        rest = end;
    }
    fputc('\n', view->out);
    free(safe);
}

void text_stack(const struct view *view, const struct stack *stack)
{
    struct arena arena = {0};

    if (!stack)
        return;
    FRAMES_EACH(frame, stack->frames) {
        const char *place = frame->file
                                ? arena_format(&arena, "%s:%" PRIu32, frame->file, frame->line)
                                : arena_format(&arena, "%s+0x%" PRIx64,
                                               frame->module ? frame->module : "", frame->offset);

        text_style(view, frame->owner == OWNER_USER ? PLAIN : DIM);
        fputs("        ", view->out);
        escape_write(view->out,
                     arena_format(&arena, "%s%s%s%s", frame->function ? frame->function : "",
                                  frame->function ? "  " : "", place,
                                  frame->is_inlined ? "  (inlined)" : ""),
                     FOR_TERMINAL);
        text_style(view, PLAIN);
        fputc('\n', view->out);
    }
    arena_free(&arena);
}

struct table_layout {
    struct row *const *rows;
    size_t row_count;
    size_t count;
    size_t index[MAX_COLUMNS], width[MAX_COLUMNS];
    bool is_text[MAX_COLUMNS];
};

static const char *title_of(const struct table *table, const struct table_layout *layout, size_t i)
{
    const char *title = table->columns[layout->index[i]].title;

    return i == 0 && table->is_incomplete ? arena_format(table->arena, "%s*", title) : title;
}

static const char *words_at(const struct table *table, const struct row *row, size_t column)
{
    return cell_words(table->arena, &row->cells[column], table->columns[column].unit);
}

static size_t width_of(const struct table_layout *layout)
{
    size_t total = 0;

    for (size_t i = 0; i < layout->count; i++)
        total += layout->width[i] + (i ? GAP : 0);
    return total;
}

/* The first column takes up any slack, and the widest text gives way when there is none. */
static void fit_width(struct table_layout *layout, size_t width)
{
    size_t total = width_of(layout);

    if (total < width)
        layout->width[0] += width - total;
    for (; total > width; total--) {
        size_t widest = 0;

        for (size_t i = 1; i < layout->count; i++)
            if (layout->is_text[i] &&
                layout->width[i] * 3 > layout->width[widest] * (widest ? 3 : 2))
                widest = i;
        if (layout->width[widest] <= NARROWEST_TEXT)
            break;
        layout->width[widest]--;
    }
}

static bool has_figures(struct row *const *rows, size_t count, size_t column)
{
    for (size_t row = 0; row < count; row++)
        if (rows[row]->cells[column].is_known)
            return true;
    return false;
}

/* With the widths that the columns would like. */
static struct table_layout columns_of(const struct view *view, const struct table *table,
                                      struct row *const *rows, size_t count, bool has_minor)
{
    struct table_layout layout = {rows, count};

    for (size_t column = 0; column < table->column_count; column++) {
        size_t i = layout.count;

        if (!table->columns[column].title || (table->columns[column].is_minor && !has_minor) ||
            (i && view_is_brief(view) && !has_figures(rows, count, column)))
            continue;
        layout.index[layout.count++] = column;
        layout.is_text[i] = !i || table->columns[column].unit == AS_TEXT;
        layout.width[i] = strlen(title_of(table, &layout, i));
        for (size_t row = 0; row < count; row++)
            layout.width[i] =
                larger(layout.width[i],
                       escape_width(words_at(table, rows[row], column)) + (i ? 0 : INDENT));
    }
    return layout;
}

static struct table_layout lay_out(const struct view *view, const struct table *table,
                                   struct row *const *rows, size_t count)
{
    struct table_layout layout = columns_of(view, table, rows, count, true);

    if (view_is_brief(view) && width_of(&layout) > view->width)
        layout = columns_of(view, table, rows, count, false);
    fit_width(&layout, view->width);
    return layout;
}

static void draw_cell(const struct view *view, const struct table_layout *layout, size_t i,
                      const char *words, size_t indent)
{
    size_t width = layout->width[i] - indent, used = smaller(escape_width(words), width);
    bool is_left = layout->is_text[i];

    fprintf(view->out, "%*s", (int)((i ? GAP : indent) + (is_left ? 0 : width - used)), "");
    used = escape_fit(view->out, words, width);
    if (is_left && i + 1 < layout->count)
        fprintf(view->out, "%*s", (int)(width - used), "");
}

/* Where cutting would make two rows read alike, the middle goes and the difference stays. */
static const char *fit_apart(const struct table *table, const struct table_layout *layout,
                             const char *words)
{
    enum { DOTS = 3, BEFORE_DIFFERENCE = 2 };
    size_t width = layout->width[0] - INDENT, head = width / 2 - DOTS / 2, same = 0;
    const char *fitted = names_fit(table->arena, words, width);
    bool is_alike = false;

    for (size_t i = 0; i < layout->row_count && i < MAX_COMPARED; i++) {
        const char *other = words_at(table, layout->rows[i], layout->index[0]);
        size_t length = 0;

        while (words[length] && words[length] == other[length])
            length++;
        if (words[length] != other[length] && length >= head)
            same = larger(same, length);
        is_alike |= words[length] != other[length] &&
                    strcmp(fitted, names_fit(table->arena, other, width)) == 0;
    }
    if (!same || (escape_width(fitted) <= width && !is_alike))
        return fitted;
    if (same + BEFORE_DIFFERENCE + DOTS < width)
        head = width - DOTS;

    const char *tail =
        words + smaller(same - BEFORE_DIFFERENCE, since(width - head - DOTS, strlen(words)));

    while (((unsigned char)*tail & 0xc0) == 0x80)
        tail++;
    while (head && ((unsigned char)words[head] & 0xc0) == 0x80)
        head--;
    return arena_format(table->arena, "%.*s...%.*s", (int)head, words, (int)(width - head - DOTS),
                        tail);
}

/* Returns what is left for the name's own cell. */
static const char *draw_name_above(const struct view *view, const struct table *table,
                                   const char *name)
{
    fprintf(view->out, "%*s", INDENT, "");
    escape_fit(view->out, names_fit(table->arena, name, view->width - INDENT),
               view->width - INDENT);
    fputc('\n', view->out);
    return "";
}

static void draw_row(const struct view *view, const struct table *table,
                     const struct table_layout *layout, const struct row *row)
{
    for (size_t i = 0; i < layout->count; i++) {
        size_t indent = i ? 0 : INDENT, width = layout->width[i] - indent;
        const char *words = words_at(table, row, layout->index[i]);

        if (!i && escape_width(words) > width && width < NARROWEST_NAME)
            words = draw_name_above(view, table, words);
        if (escape_width(words) > width)
            words = i ? names_fit(table->arena, words, width) : fit_apart(table, layout, words);
        draw_cell(view, layout, i, words, indent);
    }
    fputc('\n', view->out);
    for (size_t column = 0; view->shows_stacks && column < table->column_count; column++)
        if (table->columns[column].unit == AS_STACK)
            text_stack(view, row->cells[column].stack);
}

static void draw_footnote(const struct view *view, const char *words)
{
    text_style(view, DIM);
    fprintf(view->out, "%*s", INDENT, "");
    text_paragraph(view, INDENT, words);
    text_style(view, PLAIN);
}

/* Rows that weigh less are left to --top all. */
static uint64_t least_weight(const struct view *view, const struct table *table)
{
    enum { LIGHTEST_PART = 50 };

    return view_is_brief(view) && view->top != SIZE_MAX && table->rows.count &&
                   selection_trims(table->section)
               ? table->rows.at[0].weight / LIGHTEST_PART
               : 0;
}

void text_table(const struct view *view, const struct table *table)
{
    bool is_asked = view_asked_for(view, table->section);
    size_t top = table->section->flags & (ALL_ROWS | FACTS) ? SIZE_MAX : view->top, hidden = 0;
    uint64_t least = least_weight(view, table);
    VEC(struct row *) rows = {0};

    VEC_EACH(row, table->rows) {
        if ((row->is_dull || table->is_dull) && !is_asked)
            continue;
        if (rows.count < top && row->weight >= least)
            VEC_PUSH(table->arena, rows, row);
        else
            hidden++;
    }
    if (!rows.count) {
        if (is_asked)
            fprintf(view->out, "\n%s: %s\n", table->section->name,
                    table->is_measured ? "none" : "not measured");
        return;
    }

    struct table_layout layout = lay_out(view, table, rows.at, rows.count);

    fputc('\n', view->out);
    text_style(view, BOLD);
    for (size_t i = 0; i < layout.count; i++)
        draw_cell(view, &layout, i, title_of(table, &layout, i), 0);
    text_style(view, PLAIN);
    fputc('\n', view->out);
    VEC_EACH(row, rows)
        draw_row(view, table, &layout, *row);
    if (hidden)
        draw_footnote(view, arena_format(table->arena, "and %s more (--top all)", COUNT(hidden)));
    if (table->footnote)
        draw_footnote(view, table->footnote);
}
