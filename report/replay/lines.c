#include "report/replay/lines.h"

#include "report/util/hashing.h"

/* Labels leave out folders and template arguments; one source line is one line for us too. */
static void **line_slot(struct lines *lines, const struct stack *stack, bool *is_framework)
{
    struct arena scratch = {0};
    struct location location = stacks_locate(&scratch, &stack->frames);
    const struct frame *frame = location.frame;
    const char *key =
        frame && frame->file
            ? arena_format(&scratch, "%s:%u %s", frame->file, frame->line,
                           location.library ? location.library : "")
            : arena_format(&scratch, "%s %s", frame && frame->module ? frame->module : "",
                           location_label(&scratch, &location));

    if (location.inside)
        key = arena_format(&scratch, "%s %s:%u", key, location.inside->file, location.inside->line);

    void **slot = map_text_slot(&lines->by_key, lines->resolver.catalog->arena, key);

    *is_framework = location.is_framework;
    arena_free(&scratch);
    return slot;
}

static void describe(struct lines *lines, struct line *line, const struct stack *stack)
{
    struct arena *arena = lines->resolver.catalog->arena;
    struct location location = stacks_locate(arena, &stack->frames);

    *line = (struct line){location, location_label(arena, &location), stack, line->index};
}

static struct line *add_line(struct lines *lines, const struct stack *stack)
{
    struct line *line = ARENA_NEW(lines->resolver.catalog->arena, struct line);

    line->index = lines->list.count;
    describe(lines, line, stack);
    VEC_PUSH(lines->resolver.catalog->arena, lines->list, line);
    return line;
}

/* A sample may catch a line before it has called anything. */
static int telling(bool is_framework, const struct stack *stack)
{
    return 2 * is_framework +
           (stack->frames.count && frames_at(&stack->frames, 0)->owner == OWNER_CUDA);
}

static const struct line *line_of(struct lines *lines, const struct stack *stack)
{
    bool is_framework;
    void **slot = line_slot(lines, stack, &is_framework);
    struct line *line = *slot;

    if (!line)
        return *slot = add_line(lines, stack);
    if (telling(is_framework, stack) > telling(line->location.is_framework, line->stack))
        describe(lines, line, stack);
    return line;
}

/* A trace may define one stack under several ids. */
static struct stack *stack_of(struct lines *lines, uint64_t id)
{
    struct stack_definition *definition = catalog_stack(lines->resolver.catalog, id);
    struct arena *arena = lines->resolver.catalog->arena;

    if (!definition || definition->derived)
        return definition ? definition->derived : &lines->no_stack;

    XXH128_hash_t key = XXH3_128bits(definition->frames, definition->size);
    void **slot = map_slot(&lines->stacks, arena, &key, sizeof key);

    if (!*slot) {
        struct stack *stack = *slot = ARENA_NEW(arena, struct stack);
        const struct record_script_frame *tag = layers_tag(lines->resolver.catalog, definition);

        *stack = (struct stack){id, stacks_resolve(&lines->resolver, definition),
                                .layer = lines_layer(lines, tag->layer)};
        stack->phase = layers_phase_of(&stack->frames, (enum model_phase)tag->phase);
    }
    return definition->derived = *slot;
}

static COLD const struct stack *first_use(struct lines *lines, uint64_t id)
{
    struct stack *stack = stack_of(lines, id);

    if (!stack->line)
        stack->line = line_of(lines, stack);
    return stack;
}

const struct stack *lines_stack(struct lines *lines, uint64_t id)
{
    const struct stack *stack = lines_known_stack(lines, id);

    return stack && stack->line ? stack : first_use(lines, id);
}

const struct stack *lines_made_stack(struct lines *lines, struct frames frames)
{
    struct stack *stack = ARENA_NEW(lines->resolver.catalog->arena, struct stack);

    stack->frames = frames;
    stack->line = line_of(lines, stack);
    return stack;
}

const struct stack *lines_known_stack(const struct lines *lines, uint64_t id)
{
    const struct stack_definition *definition = catalog_stack(lines->resolver.catalog, id);

    return definition ? definition->derived : lines->no_stack.line ? &lines->no_stack : NULL;
}

void lines_carry(struct carry *carry, struct lines *lines)
{
    size_t ids = lines->resolver.catalog->stacks.count + 1;
    struct stack **used = arena_alloc(&carry->scratch, ids * sizeof(struct stack *));

    for (size_t id = 0; id < ids; id++) {
        const struct stack *stack = lines_known_stack(lines, id);

        used[id] = stack && stack->id == id ? stack_of(lines, id) : NULL;
    }
    CARRY_LIST(carry, process.stacks, id, ids, ids, used) {
        used[id] = stack_of(lines, id);
        carry_anchor_indexed(carry, used[id], &used[id]->id);
    }
    CARRY_LIST(carry, process.lines, index, lines->list.count, lines->list.count + 1, NULL) {
        const struct stack *stack = carry->is_loading ? NULL : lines->list.at[index]->stack;

        if (!CARRY(carry, line, .stack = &stack))
            continue;
        if (carry->is_loading) {
            void **slot = line_slot(lines, stack, &(bool){false});
            struct line *line = add_line(lines, stack);

            *slot = *slot ? *slot : line;
        }
        carry_anchor(carry, lines->list.at[index]);
    }
    CARRY_LIST(carry, process.stack_lines, id, ids, ids, used)
        if (carry_check(carry, used[id]))
            CARRY(carry, stack_line, .line = &used[id]->line);
    for (size_t id = 0; id < ids; id++)
        if (used[id] && !carry_check(carry, used[id]->line))
            lines_stack(lines, id);
}
