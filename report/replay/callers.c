#include "report/replay/callers.h"

#include "report/util/figures.h"
#include "report/util/hashing.h"

void callers_add(struct callers *callers, struct arena *arena, const struct stack *stack,
                 uint64_t weight)
{
    struct weighed_stack *entry = SIDE_ENTRY(arena, callers->by_stack, stack->id);

    if (!entry->stack) {
        struct line_callers *at_line = SIDE_ENTRY(arena, callers->by_line, stack->line->index);

        entry->stack = stack;
        VEC_PUSH(arena, at_line->stacks, entry);
    }
    entry->weight += weight;
}

/* The stacks that have the same frames of the user's so far. */
struct branch {
    const struct frame *frame; /* the outermost of those; NULL if the stacks end before it */
    uint64_t weight;
    VEC(const struct weighed_stack *) stacks;
};

/* Inlining and unrolling give one source line many addresses. */
static void **branch_slot(struct map *branches, struct arena *arena, const struct frame *frame)
{
    const char *file = frame && frame->file ? frame->file : "";
    const uint64_t key[] = {XXH3_64bits(file, strlen(file)), !frame        ? 0
                                                             : frame->file ? frame->line
                                                                           : frame->offset};

    return map_slot(branches, arena, key, sizeof key);
}

static const struct branch *heaviest_branch(struct arena *arena, const struct branch *trunk,
                                            size_t depth)
{
    const struct branch *best = NULL;
    struct map branches = {0};

    VEC_EACH(each, trunk->stacks) {
        const struct frame *frame = frames_users(&(*each)->stack->frames, depth);
        void **slot = branch_slot(&branches, arena, frame);
        struct branch *branch = *slot ? *slot : (*slot = ARENA_NEW(arena, struct branch));

        branch->frame = frame;
        branch->weight += (*each)->weight;
        VEC_PUSH(arena, branch->stacks, *each);
        if (!best || branch->weight > best->weight)
            best = branch;
    }
    return best;
}

struct heaviest callers_heaviest(const struct callers *callers, struct arena *arena,
                                 const struct line *line)
{
    const struct line_callers *at_line = SIDE_READ(callers->by_line, line->index);
    struct heaviest result = {line->stack, line->label};
    struct arena scratch = {0};
    struct branch all = {line->location.frame};
    const struct branch *branch = &all;
    const struct weighed_stack *best = NULL;

    VEC_EACH(each, at_line->stacks) {
        all.weight += (*each)->weight;
        VEC_PUSH(&scratch, all.stacks, *each);
    }
    for (size_t depth = 1; branch->frame && branch->stacks.count > 1; depth++) {
        branch = heaviest_branch(&scratch, branch, depth);
        if (result.label == line->label && branch->frame && branch->weight < all.weight)
            result.label =
                arena_format(arena, "%s, %s of it from %s", line->label,
                             SHARE(branch->weight, all.weight), frame_label(arena, branch->frame));
    }
    VEC_EACH(each, branch->stacks)
        if (!best || (*each)->weight > best->weight)
            best = *each;
    if (best)
        result.stack = best->stack;
    arena_free(&scratch);
    return result;
}

void callers_carry(struct carry *carry, size_t field, struct callers *callers)
{
    CARRY_LIST_AT(carry, field, id, callers->by_stack.count, CARRY_MAX_INDEX,
                  callers->by_stack.at) {
        struct weighed_stack *entry =
            carry->is_loading ? &(struct weighed_stack){0} : callers->by_stack.at[id];

        if (CARRY(carry, caller, .weight = &entry->weight, .stack = &entry->stack) &&
            carry->is_loading)
            callers_add(callers, carry->arena, entry->stack, entry->weight);
    }
}
