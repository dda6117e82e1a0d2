#include "report/code/loops.h"

#include <stdlib.h>
#include <string.h>

/* Each jump back costs a pass over the code that it spans. */
enum { MOST_JUMPS_BACK = 1024 };

static bool jumps_back(const struct sass_instruction *instruction, uint32_t index)
{
    return instruction->kind == SASS_BRANCH && instruction->has_target &&
           instruction->target < index;
}

static bool falls_through(const struct sass_instruction *instruction)
{
    bool leaves = instruction->kind == SASS_BRANCH || instruction->kind == SASS_RETURN ||
                  instruction->kind == SASS_EXIT;

    /* A branch through a table may lead to any later instruction. */
    return !leaves || instruction->is_conditional ||
           (instruction->kind == SASS_BRANCH && !instruction->has_target);
}

/* Rare paths lie at the function's end and jump back too, but their target does not lead to them.
 */
static bool closes_loop(const struct sass_instruction *instructions, uint32_t last,
                        bool *is_reached)
{
    uint32_t first = instructions[last].target;

    memset(is_reached + first, 0, last + 1 - first);
    is_reached[first] = true;
    for (uint32_t i = first; i < last; i++) {
        const struct sass_instruction *each = &instructions[i];

        if (!is_reached[i])
            continue;
        is_reached[i + 1] |= falls_through(each);
        if (each->kind == SASS_BRANCH && each->has_target && each->target > i)
            is_reached[each->target] = true;
    }
    return is_reached[last];
}

struct code_loops loops_find(struct arena *arena, const struct sass_instruction *instructions,
                             uint32_t count)
{
    struct arena scratch = {0};
    bool *is_reached = arena_alloc(&scratch, count);
    uint32_t *last_of = arena_alloc(&scratch, count * sizeof *last_of);
    uint8_t *depth = arena_alloc(arena, count);
    struct code_loops loops = {.depth = depth};

    for (uint32_t i = 0, jumps = 0; i < count && jumps < MOST_JUMPS_BACK; i++) {
        if (!jumps_back(&instructions[i], i))
            continue;
        jumps++;
        if (closes_loop(instructions, i, is_reached))
            last_of[instructions[i].target] = i;
    }
    for (uint32_t first = 0; first < count; first++) {
        if (!last_of[first])
            continue;
        VEC_PUSH(arena, loops.list, (struct code_loop){first, last_of[first]});
        for (uint32_t i = first; i <= last_of[first]; i++)
            if (depth[i] < UINT8_MAX)
                depth[i]++;
    }
    arena_free(&scratch);
    return loops;
}
