#include "report/code/doubts.h"

#include <math.h>
#include <string.h>

/* The ways on from one branch or call, followed together. */
struct sweep {
    const struct gpu_function *function;
    bool *is_ahead, *is_passed;
    uint32_t ahead, hindmost;
    bool has_left; /* one way has ended, so that they never all meet again */
};

static void go_to(struct sweep *sweep, uint32_t index)
{
    if (index >= sweep->function->count || sweep->is_passed[index]) {
        sweep->has_left = true;
    } else if (!sweep->is_ahead[index]) {
        sweep->is_ahead[index] = true;
        sweep->ahead++;
        sweep->hindmost = index < sweep->hindmost ? index : sweep->hindmost;
    }
}

static void go_past(struct sweep *sweep, uint32_t index)
{
    const struct sass_instruction *each = &sweep->function->instructions[index];
    bool jumps = sass_is_jump(each) && each->kind != SASS_CALL;

    if (jumps && each->kind == SASS_BRANCH && each->has_target)
        go_to(sweep, each->target);
    else if (jumps)
        sweep->has_left = true;
    /* A branch through a table may lead to any later instruction. */
    for (uint32_t i = index + 1;
         each->kind == SASS_BRANCH && !each->has_target && i < sweep->function->count; i++)
        go_to(sweep, i);
    if (!jumps || each->is_conditional)
        go_to(sweep, index + 1);
}

static void restart(struct sweep *sweep, bool has_left)
{
    uint32_t count = sweep->function->count;

    memset(sweep->is_ahead, 0, count);
    memset(sweep->is_passed, 0, count);
    *sweep = (struct sweep){sweep->function, sweep->is_ahead, sweep->is_passed, 0, count, has_left};
}

/* The hindmost way goes first, until all are at one place. `depth` is that of loops at the start.
 */
static void spread(struct sweep *sweep, double *chances, double times, uint8_t depth)
{
    while (sweep->ahead > !sweep->has_left) {
        while (!sweep->is_ahead[sweep->hindmost])
            sweep->hindmost++;

        uint32_t index = sweep->hindmost;

        sweep->is_ahead[index] = false;
        sweep->is_passed[index] = true;
        sweep->ahead--;
        chances[index] += sweep->function->loops.depth[index] > depth ? HUGE_VAL : times;
        go_past(sweep, index);
    }
}

static void spread_call(struct sweep *sweep, double *chances, uint32_t target, double times)
{
    restart(sweep, true);
    go_to(sweep, target);
    spread(sweep, chances, times, 0);
}

/* A routine that data may call is counted by its chances, so those must include every call. */
static void add_sure_calls(struct sweep *sweep, double *chances, const struct warp_walks *walks)
{
    for (uint32_t i = 0; i < sweep->function->count; i++) {
        const struct sass_instruction *each = &sweep->function->instructions[i];
        const struct walked_instruction *walked = &walks->instructions[i];

        if (each->kind == SASS_CALL && each->has_target && chances[each->target] > 0 &&
            walked->visits && !walked->guesses && !(chances[i] > 0))
            spread_call(sweep, chances, each->target, (double)walked->visits);
    }
}

/* A branch that is itself in doubt adds nothing, for both its ways are counted already. */
const double *doubts_find(struct arena *arena, const struct gpu_function *function,
                          const struct warp_walks *walks)
{
    double *chances = arena_alloc(arena, function->count * sizeof *chances);
    struct sweep sweep = {function, arena_alloc(arena, function->count),
                          arena_alloc(arena, function->count)};

    for (uint32_t i = 0; i < function->count; i++) {
        const struct sass_instruction *each = &function->instructions[i];
        double guesses = (double)walks->instructions[i].guesses;

        if (each->kind == SASS_CALL && each->has_target && chances[i] + guesses > 0) {
            spread_call(&sweep, chances, each->target, fmax(chances[i], guesses));
        } else if (sass_is_jump(each) && guesses > chances[i]) {
            restart(&sweep, false);
            go_past(&sweep, i);
            spread(&sweep, chances, guesses - chances[i], function->loops.depth[i]);
        }
    }
    add_sure_calls(&sweep, chances, walks);
    return chances;
}
