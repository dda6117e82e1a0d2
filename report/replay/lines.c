#include "report/replay/lines.h"

/* A sample may catch a line before it has called anything. */
static int telling(const struct location *location, const struct stack *stack)
{
    return 2 * location->is_framework +
           (stack->frames.list.count && stack->frames.list.at[0].owner == OWNER_CUDA);
}

static const struct line *line_of(struct lines *lines, const struct stack *stack)
{
    struct arena *arena = lines->resolver.catalog->arena;
    struct location location = stacks_locate(arena, &stack->frames);
    const struct frame *frame = location.frame;
    const char *label = location_label(arena, &location);
    /* Labels leave out folders and template arguments; one source line is one line for us too. */
    const char *key =
        frame && frame->file
            ? arena_format(arena, "%s:%u %s", frame->file, frame->line,
                           location.library ? location.library : "")
            : arena_format(arena, "%s %s", frame && frame->module ? frame->module : "", label);
    void **slot = map_text_slot(&lines->by_key, arena, key);

    if (!*slot) {
        struct line *line = *slot = ARENA_NEW(arena, struct line);

        *line = (struct line){location, label, stack, lines->list.count};
        VEC_PUSH(arena, lines->list, line);
    } else if (telling(&location, stack) >
               telling(&((struct line *)*slot)->location, ((struct line *)*slot)->stack)) {
        struct line *line = *slot;

        *line = (struct line){location, label, stack, line->index};
    }
    return *slot;
}

const struct stack *lines_stack(struct lines *lines, uint64_t id)
{
    struct definition *definition = catalog_find(lines->resolver.catalog, RECORD_STACK, id);
    struct stack *stack = definition ? definition->derived : &lines->no_stack;

    if (!stack) {
        stack = definition->derived = ARENA_NEW(lines->resolver.catalog->arena, struct stack);
        stack->id = id;
        stack->frames = stacks_resolve(&lines->resolver, id);
    }
    if (!stack->line)
        stack->line = line_of(lines, stack);
    return stack;
}

const struct stack *lines_known_stack(const struct lines *lines, uint64_t id)
{
    const struct definition *definition = catalog_find(lines->resolver.catalog, RECORD_STACK, id);

    return definition ? definition->derived : lines->no_stack.line ? &lines->no_stack : NULL;
}
