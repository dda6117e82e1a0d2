#include "report/views/page/launches.h"

#include "report/views/flames.h"

#include <inttypes.h>
#include <stdlib.h>

struct launching_line {
    const struct stack *stack; /* its heaviest */
    uint64_t stack_ns, ns;
};

struct launching_lines {
    struct arena arena;
    struct map by_line;
    VEC(struct launching_line *) list;
};

struct named_kernels launches_index(struct arena *arena, const struct model *model,
                                    const char *whose)
{
    struct named_kernels kernels = {model, whose};

    if (model)
        VEC_EACH(kernel, model->replay->kernels.list)
            *map_text_slot(&kernels.by_name, arena, (*kernel)->short_name) = (void *)*kernel;
    return kernels;
}

const struct kernel *launches_kernel(const struct named_kernels *kernels, const char *name)
{
    return name ? map_find(&kernels->by_name, name, strlen(name)) : NULL;
}

static void add_launches(void *context, const struct stack *stack, uint64_t ns)
{
    struct launching_lines *lines = context;

    if (!stack || !ns)
        return;

    void **slot = map_slot(&lines->by_line, &lines->arena, &stack->line, sizeof(struct line *));

    if (!*slot) {
        *slot = ARENA_NEW(&lines->arena, struct launching_line);
        VEC_PUSH(&lines->arena, lines->list, *slot);
    }

    struct launching_line *line = *slot;

    line->ns += ns;
    if (ns > line->stack_ns) {
        line->stack = stack;
        line->stack_ns = ns;
    }
}

static int longest_first(const void *left, const void *right)
{
    return descending((*(struct launching_line *const *)left)->ns,
                      (*(struct launching_line *const *)right)->ns);
}

/* Each is its name, its stack and its time. */
static void write_lines(struct page *page, const struct launching_lines *lines)
{
    size_t shown = smaller(lines->list.count, larger(2, page->limits.rows / 25));
    uint64_t rest_ns = 0;

    for (size_t i = 0; i < lines->list.count; i++) {
        const struct launching_line *line = lines->list.at[i];

        if (i < shown)
            fprintf(page->out, "%s[%" PRIu64 ",%" PRIu64 ",%" PRIu64 "]", i ? "," : "",
                    page_word(page, line->stack->line->label), page_stack(page, line->stack),
                    line->ns);
        else
            rest_ns += line->ns;
    }
    if (rest_ns)
        fprintf(page->out, ",[%" PRIu64 ",0,%" PRIu64 "]",
                page_word(page, PAGE_SAY("and %s more", COUNT(lines->list.count - shown))),
                rest_ns);
}

void launches_write(struct page *page, const struct named_kernels *kernels,
                    const struct kernel *kernel)
{
    struct launching_lines lines = {0};

    flames_each_launch(kernels->model, kernel, add_launches, &lines);
    if (lines.list.count > 1) {
        qsort(lines.list.at, lines.list.count, sizeof(struct launching_line *), longest_first);
        fprintf(page->out, " data-whose=%" PRIu64 " data-launches=[",
                page_word(page, kernels->whose));
        write_lines(page, &lines);
        fputc(']', page->out);
    }
    arena_free(&lines.arena);
}
