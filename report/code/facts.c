#include "report/code/facts.h"

#include <string.h>

enum { MOST_FUNCTIONS = 65, LONGEST_POLL = 16 };

/* ptxas -O0, which -G implies, makes every instruction stall for as long as one can. */
enum { LONGEST_STALL = 15, UNSCHEDULED_PERCENT = 75 };

struct reached_functions {
    struct reached_function {
        const struct gpu_function *function;
        bool is_in_loop;
    } at[MOST_FUNCTIONS];
    size_t count;
};

static bool is_padding(const struct sass_instruction *instruction)
{
    return instruction->name && strcmp(instruction->name, "NOP") == 0;
}

static void reach(struct reached_functions *reached, const struct gpu_function *function,
                  bool is_in_loop)
{
    size_t i = 0;

    while (i < reached->count && reached->at[i].function != function)
        i++;
    if (i == MOST_FUNCTIONS)
        return;
    reached->count += i == reached->count;
    reached->at[i].function = function;
    reached->at[i].is_in_loop |= is_in_loop;
}

static void reach_callees(const struct catalog *catalog, struct reached_functions *reached,
                          struct reached_function caller)
{
    const struct gpu_function *function = caller.function, *callee;

    for (uint32_t i = 0; i < function->count; i++)
        if (function->instructions[i].kind == SASS_CALL &&
            (callee = gpu_function_callee(catalog, function, i)))
            reach(reached, callee, caller.is_in_loop || function->loops.depth[i]);
}

static bool is_unscheduled(const struct gpu_function *function)
{
    uint32_t all = 0, stalling = 0;

    for (uint32_t i = 0; i < function->count; i++) {
        if (is_padding(&function->instructions[i]))
            continue;
        all++;
        stalling += function->instructions[i].stall_cycles == LONGEST_STALL;
    }
    return stalling * 100 > all * UNSCHEDULED_PERCENT;
}

static bool polls(const struct gpu_function *function, const struct code_loop *loop)
{
    bool reads_anew = false;

    if (loop->last - loop->first >= LONGEST_POLL)
        return false;
    for (uint32_t i = loop->first; i <= loop->last; i++) {
        const struct sass_instruction *each = &function->instructions[i];

        if (each->kind == SASS_STORE || (each->kind >= SASS_FP64 && each->kind <= SASS_FP16))
            return false;
        reads_anew |= each->is_volatile;
    }
    return reads_anew;
}

/* For each instruction. A function that was not inlined may lie after its kernel's own code. */
static const bool *find_looping(struct arena *arena, struct reached_function reached)
{
    const struct gpu_function *function = reached.function;
    bool *is_looping = arena_alloc(arena, function->count), is_in_callee = false;

    for (uint32_t i = 0; i < function->count; i++) {
        const struct sass_instruction *each = &function->instructions[i];

        is_in_callee |= is_looping[i];
        is_looping[i] = reached.is_in_loop || is_in_callee || function->loops.depth[i];
        if (each->kind == SASS_CALL && each->has_target && each->target > i)
            is_looping[each->target] |= is_looping[i];
        if (each->kind == SASS_RETURN && !each->is_conditional)
            is_in_callee = false;
    }
    return is_looping;
}

static void add_function(struct code_facts *facts, struct reached_function reached)
{
    struct arena scratch = {0};
    const bool *is_looping = find_looping(&scratch, reached);
    const struct gpu_function *function = reached.function;
    bool widens = false, narrows = false;

    for (uint32_t i = 0; i < function->count; i++) {
        const struct sass_instruction *each = &function->instructions[i];
        bool is_spill = function->is_spill && function->is_spill[i];

        if (is_padding(each))
            continue;
        facts->instructions++;
        facts->by_kind[each->kind]++;
        facts->by_space[each->space] += each->kind == SASS_LOAD || each->kind == SASS_STORE;
        facts->spills += is_spill;
        if (!is_looping[i])
            continue;
        facts->spills_in_loops += is_spill;
        facts->locals_in_loops += !is_spill && each->space == SPACE_LOCAL;
        facts->waits |= each->minds_time;
        widens |= each->kind == SASS_WIDEN;
        narrows |= each->kind == SASS_NARROW;
    }
    facts->converts_in_loop |= widens && narrows;
    facts->knows_spills &= function->is_spill != NULL;
    facts->loops += (uint32_t)function->loops.list.count;
    VEC_EACH(loop, function->loops.list)
        facts->waits |= polls(function, loop);
    arena_free(&scratch);
}

struct code_facts facts_gather(const struct catalog *catalog, const struct gpu_function *kernel)
{
    struct code_facts facts = {kernel, kernel->record->flags & CODE_IS_DEBUG};
    struct reached_functions reached = {{{kernel}}, 1};

    if (!kernel->count)
        return facts;
    facts.is_unscheduled = is_unscheduled(kernel);
    facts.knows_spills = true;
    for (size_t i = 0; i < reached.count; i++)
        reach_callees(catalog, &reached, reached.at[i]);
    for (size_t i = 0; i < reached.count; i++)
        add_function(&facts, reached.at[i]);
    return facts;
}
