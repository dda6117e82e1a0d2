#include "report/code/survey.h"

#include "report/code/doubts.h"
#include "report/util/figures.h"

#include <math.h>
#include <string.h>

enum { STRETCHED_ROUNDS = 4 };

bool survey_leaves_multiprocessor(const struct sass_instruction *instruction)
{
    return instruction->kind == SASS_TEXTURE || instruction->kind == SASS_UNKNOWN ||
           (instruction->kind == SASS_CALL && !instruction->has_target) ||
           (instruction->kind >= SASS_LOAD && instruction->kind <= SASS_COPY &&
            instruction->space != SPACE_CONSTANT &&
            (instruction->space != SPACE_SHARED || instruction->kind == SASS_COPY));
}

/* Without walks, every instruction counts as reached. */
static bool goes_to_memory(const struct gpu_function *function, const struct code_loop *loop,
                           const struct warp_walks *walks)
{
    for (uint32_t i = loop->first; i <= loop->last; i++)
        if (survey_leaves_multiprocessor(&function->instructions[i]) &&
            (!walks || walks->instructions[i].visits))
            return true;
    return false;
}

static size_t count_memory_loops(const struct gpu_function *function,
                                 const struct warp_walks *walks)
{
    size_t count = 0;

    VEC_EACH(loop, function->loops.list)
        count += goes_to_memory(function, loop, walks);
    return count;
}

size_t survey_memory_loops(const struct gpu_function *function)
{
    return count_memory_loops(function, NULL);
}

static bool last_block_has_work(const struct gpu_function *function, const struct record *launch)
{
    struct arena scratch = {0};
    struct warp_walks walks = warp_walk_by_plan(
        &scratch, function, launch, (struct walk_plan){.rounds = 1, .is_of_last_block = true});
    bool has_work = count_memory_loops(function, &walks);

    arena_free(&scratch);
    return has_work;
}

/* Doubles the grid while all its blocks have work. False if there is no end to that. */
static bool stretch(struct survey *survey)
{
    struct record doubled = survey->launch;
    uint64_t *blocks = &doubled.arguments.grid[0];

    /* Beyond this, a thread's index of 32 bits would wrap round. */
    while (*blocks && *blocks <= INT32_MAX / 2 / larger(doubled.arguments.block[0], 1)) {
        *blocks *= 2;
        if (!last_block_has_work(survey->function, &doubled))
            return true;
        survey->launch = doubled;
        survey->stretch *= 2;
    }
    return false;
}

/*
 * One loop has nearly all the accesses, and its rounds are few by now. A second pass over an array
 * may or may not find it in the cache, and accesses outside the loop may be rounds that the
 * compiler took out of it.
 */
static bool is_one_stride(const struct survey *survey)
{
    const struct gpu_function *function = survey->function;
    uint64_t inside = 0, outside = 0;

    for (uint32_t i = 0; i < function->count; i++) {
        const struct walked_instruction *walked = &survey->walks.instructions[i];

        if (!survey_leaves_multiprocessor(&function->instructions[i]))
            continue;
        if (walked->may_run_more || walked->visits > 2 * survey->walks.warps)
            return false;
        *(function->loops.depth[i] ? &inside : &outside) += walked->requests.sectors;
    }
    return count_memory_loops(function, &survey->walks) == 1 && outside <= inside / 8 &&
           !survey->walks.has_lost_threads;
}

static double lanes_in_loops(const struct gpu_function *function, const struct warp_walks *walks)
{
    uint64_t lanes = 0;

    for (uint32_t i = 0; i < function->count; i++)
        if (function->loops.depth[i] && survey_leaves_multiprocessor(&function->instructions[i]))
            lanes += walks->instructions[i].lanes;
    return (double)lanes;
}

/*
 * Whether a grid that is a quarter smaller does the same work. It does not if, say, the kernel
 * takes for granted that its threads divide the array evenly.
 */
static bool ignores_grid(const struct survey *survey)
{
    if (survey->stretch < 2)
        return true;

    struct arena scratch = {0};
    struct record other = survey->launch;
    uint64_t *blocks = &other.arguments.grid[0];

    *blocks -= (*blocks + 3) / 4;

    struct warp_walks walks = warp_walk_by_plan(&scratch, survey->function, &other,
                                                (struct walk_plan){.rounds = survey->rounds});
    double work = lanes_in_loops(survey->function, &survey->walks);
    double others =
        lanes_in_loops(survey->function, &walks) * ratio(*blocks, survey->launch.arguments.grid[0]);

    arena_free(&scratch);
    return fabs(others - work) < work / 8;
}

/* The routines that a kernel calls lie after its own code, one after another. */
static const bool *find_striding(struct arena *arena, const struct gpu_function *function)
{
    bool *is_striding = arena_alloc(arena, function->count);
    bool *is_entry = arena_alloc(arena, function->count), is_in_routine = false;

    VEC_EACH(loop, function->loops.list)
        if (goes_to_memory(function, loop, NULL))
            memset(is_striding + loop->first, true, loop->last + 1 - loop->first);
    for (uint32_t i = 0; i < function->count; i++) {
        const struct sass_instruction *each = &function->instructions[i];

        is_in_routine = is_entry[i] ? is_striding[i] : is_in_routine;
        is_striding[i] |= is_in_routine;
        if (each->kind == SASS_CALL && each->has_target) {
            is_entry[each->target] = true;
            is_striding[each->target] |= is_striding[i];
        }
    }
    return is_striding;
}

const struct survey *survey_of(struct arena *arena, const struct gpu_function *function,
                               const struct record *launch)
{
    struct survey *survey = ARENA_NEW(arena, struct survey);
    bool loops = survey_memory_loops(function);

    *survey = (struct survey){function, *launch, 1, loops ? STRETCHED_ROUNDS : 0};
    if (loops && !stretch(survey))
        return NULL;
    survey->walks = warp_walk_by_plan(arena, function, &survey->launch,
                                      (struct walk_plan){.rounds = survey->rounds});
    if (!survey->walks.warps || (loops && !(is_one_stride(survey) && ignores_grid(survey))))
        return NULL;
    survey->is_striding = find_striding(arena, function);
    survey->chances = doubts_find(arena, function, &survey->walks);
    return survey;
}

static double warps_in(const struct record_arguments *launch)
{
    double blocks = 1, threads = 1;

    for (size_t i = 0; i < 3; i++) {
        blocks *= (double)launch->grid[i];
        threads *= (double)launch->block[i];
    }
    return blocks * ceil(threads / WARP_LANES);
}

/* What lies outside the loop is done once by each of the warps that the launch really has. */
double survey_weight(const struct survey *survey, uint32_t index)
{
    return warps_in(&survey->launch.arguments) / (double)survey->walks.warps /
           (survey->is_striding[index] ? 1 : survey->stretch);
}

double survey_most_runs(const struct survey *survey, uint32_t index)
{
    const struct walked_instruction *walked = &survey->walks.instructions[index];

    if (walked->may_run_more)
        return HUGE_VAL;
    return fmax((double)walked->visits, survey->chances[index]) * survey_weight(survey, index);
}
