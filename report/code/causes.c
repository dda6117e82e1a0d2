#include "report/code/causes.h"

/* A search ends after this many instructions, so that a huge kernel takes no quadratic time. */
enum { FARTHEST = 2048, SCOREBOARDS = 6 };

struct cause_search causes_prepare(struct arena *arena, const struct gpu_function *function)
{
    struct cause_search search = {function, .arena = arena};

    search.jumps_to = arena_alloc(arena, function->count * sizeof *search.jumps_to);
    search.seen = arena_alloc(arena, function->count * sizeof *search.seen);
    search.queue = arena_alloc(arena, FARTHEST * sizeof *search.queue);
    for (uint32_t i = 0; i < function->count; i++)
        if (function->instructions[i].has_target)
            VEC_PUSH(arena, search.jumps_to[function->instructions[i].target], i);
    return search;
}

static bool falls_through(const struct sass_instruction *instruction)
{
    return instruction->is_conditional ||
           (instruction->kind != SASS_BRANCH && instruction->kind != SASS_RETURN &&
            instruction->kind != SASS_EXIT);
}

static size_t enqueue(struct cause_search *search, size_t count, uint32_t index)
{
    if (count == FARTHEST || search->seen[index] == search->round)
        return count;
    search->seen[index] = search->round;
    search->queue[count] = index;
    return count + 1;
}

static size_t enqueue_before(struct cause_search *search, size_t count, uint32_t index)
{
    if (index && falls_through(&search->function->instructions[index - 1]))
        count = enqueue(search, count, index - 1);
    VEC_EACH(jump, search->jumps_to[index])
        count = enqueue(search, count, *jump);
    return count;
}

/* With no scoreboard, it looks for what writes to memory. */
static void search_back(struct cause_search *search, uint32_t index, unsigned scoreboard)
{
    search->round++;
    for (size_t at = 0, count = enqueue_before(search, 0, index); at < count; at++) {
        const struct sass_instruction *earlier = &search->function->instructions[search->queue[at]];
        bool writes = earlier->kind == SASS_STORE || earlier->kind == SASS_ATOMIC ||
                      earlier->kind == SASS_REDUCTION;

        if (scoreboard ? (earlier->sets_on_write | earlier->sets_on_read) & scoreboard : writes)
            VEC_PUSH(search->arena, search->found, search->queue[at]);
        if (!(earlier->waits_for & scoreboard))
            count = enqueue_before(search, count, search->queue[at]);
    }
}

void causes_of_wait(struct cause_search *search, uint32_t index)
{
    search->found.count = 0;
    for (unsigned i = 0; i < SCOREBOARDS; i++)
        if (search->function->instructions[index].waits_for >> i & 1)
            search_back(search, index, 1U << i);
}

void causes_of_drain(struct cause_search *search, uint32_t index)
{
    bool has_exited = index && search->function->instructions[index - 1].kind == SASS_EXIT;

    search->found.count = 0;
    search_back(search, index - has_exited, 0);
}
