#include "report/views/text_account.h"

#include "report/util/escape.h"
#include "report/views/account.h"
#include "report/views/excerpts.h"
#include "report/views/kernel_hints.h"

#include <inttypes.h>

static void draw_aside(const struct view *view, const char *words)
{
    fputs("  ", view->out);
    text_paragraph(view, 2, words);
}

void text_source(const struct view *view, size_t indent, const struct replay *replay,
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

static void draw_hint(const struct view *view, const struct replay *replay,
                      const struct kernel_hint *hint)
{
    enum { HOT_INDENT = 9 };
    struct arena arena = {0};

    draw_aside(view, hint->words);
    VEC_EACH(line, hint->lines) {
        fprintf(view->out, "%*s  ", HOT_INDENT - 2, figure_share(line->share).text);
        text_paragraph(view, HOT_INDENT, arena_format(&arena, "%s: %s", line->place, line->words));
        text_source(view, HOT_INDENT, replay, line->frame);
    }
    arena_free(&arena);
}

void text_hints(const struct view *view, const struct profile *profile, bool stand_apart)
{
    struct arena arena = {0};
    struct kernel_hints hints = kernel_hints_of(&arena, profile);

    if (hints.list.count && stand_apart)
        fputc('\n', view->out);
    VEC_EACH(hint, hints.list)
        draw_hint(view, profile->replay, hint);
    arena_free(&arena);
}

void text_account(const struct view *view, const struct profile *profile, const char *whose)
{
    enum { BAR = 12, SHORTEST_LABEL = 14 };
    struct arena arena = {0};
    struct account_lines lines = account_lines_of(&arena, &profile->model, whose);
    uint64_t largest = 0;
    size_t label = SHORTEST_LABEL;

    VEC_EACH(line, lines.list) {
        largest = larger(largest, line->ns);
        label = larger(label, strlen(line->label) + 1);
    }
    if (lines.list.count) {
        text_style(view, BOLD);
        fprintf(view->out, "\n%s\n", lines.title);
        text_style(view, PLAIN);
    }
    VEC_EACH(line, lines.list) {
        int used = fprintf(view->out, "  %7s%6s  %-*.*s  %-*s ", TIME(line->ns),
                           SHARE(line->ns, lines.whole_ns), BAR,
                           (int)scaled(BAR, line->ns + largest / BAR / 2, largest), "############",
                           (int)label, line->label);

        text_paragraph(view, used > 0 ? (size_t)used : 0, line->words);
        if (view->shows_stacks)
            text_stack(view, line->stack);
    }
    if (lines.outside)
        draw_aside(view, lines.outside);
    arena_free(&arena);
}
