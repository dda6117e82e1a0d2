#include "report/code/warp_walk.h"

#include "report/code/warp_operations.h"
#include "report/util/figures.h"

#include <stdlib.h>
#include <string.h>

enum { WALKS = 32, MOST_STEPS = 1 << 15, FEWEST_ROUNDS = 2, MOST_ROUNDS = 32, MOST_THREADS = 1024 };

struct walker {
    const struct gpu_function *function;
    const uint64_t *samples; /* or NULL */
    struct walk_plan plan;
    struct warp_walks *walks;
    uint32_t *visits; /* of this warp, to each instruction */
    uint32_t live, has_worked, next[WARP_LANES];
    struct warp warp;
};

static bool is_access(const struct sass_instruction *instruction)
{
    return instruction->kind >= SASS_LOAD && instruction->kind <= SASS_COPY &&
           instruction->space != SPACE_CONSTANT;
}

static bool is_work(const struct sass_instruction *instruction)
{
    return is_access(instruction) || instruction->kind == SASS_TEXTURE ||
           instruction->kind == SASS_FP32 || instruction->kind == SASS_FP64 ||
           instruction->kind == SASS_BARRIER;
}

/* Whether any of the straight run of code from here was sampled. */
static bool is_reached(const struct walker *walker, uint32_t index)
{
    enum { LONGEST = 64 };

    for (uint32_t at = index; at < walker->function->count && at < index + LONGEST; at++) {
        if (walker->samples[at])
            return true;
        if (sass_is_jump(&walker->function->instructions[at]))
            break;
    }
    return false;
}

static bool guesses_jump(const struct walker *walker, uint32_t index)
{
    const struct sass_instruction *branch = &walker->function->instructions[index];

    if (!branch->has_target || index + 1 == walker->function->count)
        return false;
    if (walker->samples && walker->visits[index] == 1 &&
        is_reached(walker, branch->target) != is_reached(walker, index + 1))
        return is_reached(walker, branch->target);
    return walker->visits[branch->target] < walker->visits[index + 1];
}

/* The lanes that branch, call, return or exit. A loop may be tested at its end or earlier. */
static uint32_t jumping_lanes(struct walker *walker, uint32_t index, uint32_t lanes)
{
    enum { BRA = 0x147, UNIFORM_BRA = 0x547 };
    const struct sass_instruction *branch = &walker->function->instructions[index];
    struct lane_truths guard = warp_guard(&walker->warp, branch);
    struct lane_truths operand = sass_bits(branch, 0, 12) == UNIFORM_BRA
                                     ? warp_test(&walker->warp, true, sass_bits(branch, 24, 4))
                                     : warp_test(&walker->warp, false, sass_bits(branch, 87, 4));
    const uint8_t *depth = walker->function->loops.depth;
    uint32_t stays = (guard.known & ~guard.holds) | (operand.known & ~operand.holds);
    uint32_t in_doubt = lanes & ~stays & ~(guard.known & operand.known);

    /* These ask whether the warp has diverged, and lead to slower code for the same work. */
    if (sass_bits(branch, 0, 9) == BRA && sass_bits(branch, 33, 1))
        return sass_bits(branch, 32, 1) ? lanes & ~stays : 0;
    walker->walks->instructions[index].guesses += in_doubt != 0;
    if (branch->kind == SASS_BRANCH && branch->is_conditional && branch->has_target) {
        bool repeats = branch->target <= index, leaves = depth[branch->target] < depth[index];
        bool is_cut = walker->visits[index] > (repeats ? 1 : 2) * walker->plan.rounds;

        walker->walks->instructions[index].may_run_more |=
            (repeats || leaves) && (is_cut || in_doubt);
        if (is_cut && (repeats || leaves))
            return repeats ? 0 : lanes;
    }
    return lanes & ~stays & (in_doubt && !guesses_jump(walker, index) ? ~in_doubt : ALL_LANES);
}

static void jump(struct walker *walker, uint32_t index, uint32_t lanes)
{
    const struct sass_instruction *branch = &walker->function->instructions[index];
    struct lane_values back = warp_read(&walker->warp, false, sass_bits(branch, 24, 8), false);

    if (branch->kind == SASS_CALL && !branch->has_target) {
        /* What the caller still needs afterwards is kept in higher registers. */
        warp_write(&walker->warp, false, (struct sass_registers){4, 12}, &(struct lane_values){0},
                   lanes);
        return;
    }
    if (branch->kind == SASS_EXIT)
        walker->walks->idle_threads += (uint64_t)__builtin_popcount(lanes & ~walker->has_worked);
    uint32_t was_live = walker->live;

    EACH_LANE(lane, lanes)
    {
        if (branch->has_target && branch->kind != SASS_RETURN)
            walker->next[lane] = branch->target;
        else if (branch->kind == SASS_RETURN && (back.known & ~back.relative) >> lane & 1)
            walker->next[lane] = (uint32_t)(back.at[lane] / SASS_SIZE);
        else
            walker->live &= ~(UINT32_C(1) << lane);
    }
    walker->walks->has_lost_threads |= walker->live != was_live && branch->kind != SASS_EXIT;
}

/* A test gets its answer as it is made, so that all which depends on it goes the same way. */
static void answer_tests(struct walker *walker, uint32_t index, uint32_t lanes)
{
    const struct sass_instruction *instruction = &walker->function->instructions[index];
    bool is_uniform = instruction->kind == SASS_UNIFORM;
    uint32_t mixed = ((uint32_t)walker->walks->warps * 0x9e3779b9 ^ index) * 0x85ebca6b;
    bool holds = walker->plan.answer == ANSWER_VARIED ? (mixed ^ mixed >> 15) * 0xc2b2ae35 >> 31
                                                      : walker->plan.answer == ANSWER_YES;

    for (unsigned i = 0; i < SASS_TRUE; i++)
        if (instruction->writes_predicates >> i & 1)
            warp_set(&walker->warp, is_uniform, i,
                     (struct lane_truths){holds ? ALL_LANES : 0, ALL_LANES},
                     lanes & ~warp_test(&walker->warp, is_uniform, i).known);
}

static void take_step(struct walker *walker, uint32_t index, uint32_t lanes)
{
    const struct sass_instruction *instruction = &walker->function->instructions[index];
    struct walked_instruction *walked = &walker->walks->instructions[index];
    struct lane_truths guard = warp_guard(&walker->warp, instruction);
    uint32_t active = lanes & (guard.holds | ~guard.known);

    walker->visits[index]++;
    walked->visits++;
    if (sass_is_jump(instruction)) {
        walked->lanes += (uint64_t)__builtin_popcount(lanes);
        jump(walker, index, jumping_lanes(walker, index, lanes));
        return;
    }
    walked->lanes += (uint64_t)__builtin_popcount(is_access(instruction) ? active : lanes);
    walked->guesses += (lanes & ~guard.known) != 0;
    walker->has_worked |= is_work(instruction) ? active : 0;
    if (is_access(instruction) && instruction->space != SPACE_LOCAL) {
        struct lane_values addresses = warp_addresses(&walker->warp, instruction);

        requests_add(&walked->requests, instruction, &addresses, active,
                     walker->visits[index] == 1);
    }
    warp_execute(&walker->warp, instruction, lanes);
    if (walker->plan.answer != ANSWER_UNKNOWN)
        answer_tests(walker, index, active);
}

/* Lanes that diverged meet again if the hindmost go first, and wait where the code has them wait.
 */
static uint32_t next_index(const struct walker *walker)
{
    enum { BSYNC = 0x141 };
    uint64_t first = UINT64_MAX;

    EACH_LANE(lane, walker->live)
    {
        uint32_t index = walker->next[lane];

        if (first != UINT64_MAX && index == (uint32_t)first)
            continue;

        uint64_t waits = index < walker->function->count &&
                         sass_bits(&walker->function->instructions[index], 0, 9) == BSYNC;

        first = smaller(first, waits << 32 | index);
    }
    return (uint32_t)first;
}

static void follow(struct walker *walker)
{
    for (uint32_t steps = 0; walker->live && steps < 2 * MOST_STEPS; steps++) {
        uint32_t index = next_index(walker), lanes = 0;

        EACH_LANE(lane, walker->live)
        lanes |= (uint32_t)(walker->next[lane] == index) << lane;
        /* A warp that is together stays so up to the next jump. */
        for (; lanes == walker->live && index + 1 < walker->function->count &&
               !sass_is_jump(&walker->function->instructions[index]);
             steps++)
            take_step(walker, index++, lanes);
        EACH_LANE(lane, lanes)
        walker->next[lane] = index + 1;
        if (index < walker->function->count)
            take_step(walker, index, lanes);
        else
            walker->live &= ~lanes;
    }
    walker->walks->has_lost_threads |= walker->live != 0;
}

/* Spreads the warps over the grid by irrational steps, which no regular pattern keeps pace with. */
static void start(struct walker *walker, const struct record *launch, uint64_t number)
{
    static const uint32_t steps[] = {0x9e3779b9, 0x6a09e667, 0xbb67ae85};
    const struct record_arguments *shape = &launch->arguments;
    uint64_t threads = shape->block[0] * shape->block[1] * shape->block[2];
    struct warp *warp = &walker->warp;

    memset(warp, 0, sizeof *warp);
    memset(walker->next, 0, sizeof walker->next);
    memset(walker->visits, 0, walker->function->count * sizeof *walker->visits);
    warp->architecture = walker->function->record->architecture;
    warp->launch = launch;
    for (size_t i = 0; i < 3; i++)
        warp->block[i] =
            walker->plan.is_of_last_block
                ? shape->grid[i] - 1
                : scaled(shape->grid[i], (uint32_t)((number + 1) * steps[i]), UINT64_C(1) << 32);
    warp->first_thread = number % ((threads + WARP_LANES - 1) / WARP_LANES) * WARP_LANES;
    threads = smaller(threads - warp->first_thread, WARP_LANES);
    walker->live = ALL_LANES >> (WARP_LANES - threads);
    walker->has_worked = 0;
    walker->walks->warps++;
    walker->walks->threads += threads;
}

/* From the branches that decide a loop's rounds to all of it. Inner loops come later in the list.
 */
static void mark_open_loops(const struct gpu_function *function, struct walked_instruction *walked)
{
    const uint8_t *depth = function->loops.depth;

    VEC_EACH(loop, function->loops.list) {
        bool is_open = false;

        for (uint32_t i = loop->first; i <= loop->last; i++)
            is_open |= walked[i].may_run_more && depth[i] <= depth[loop->last];
        for (uint32_t i = loop->first; is_open && i <= loop->last; i++)
            walked[i].may_run_more = true;
    }
}

static bool is_possible(const uint64_t block[3])
{
    for (size_t i = 0; i < 3; i++)
        if (!block[i] || block[i] > MOST_THREADS)
            return false;
    return true;
}

static struct warp_walks walk(struct arena *arena, const struct gpu_function *function,
                              const struct record *const *launches, size_t launch_count,
                              const uint64_t *samples, struct walk_plan plan)
{
    struct warp_walks walks = {arena_alloc(arena, function->count * sizeof *walks.instructions)};
    struct arena scratch = {0};
    struct walker *walker = ARENA_NEW(&scratch, struct walker);

    walker->function = function;
    walker->samples = samples;
    walker->walks = &walks;
    walker->visits = arena_alloc(&scratch, function->count * sizeof *walker->visits);
    walker->plan = plan;
    if (!plan.rounds)
        walker->plan.rounds =
            (uint32_t)smaller(larger(MOST_STEPS / function->count, FEWEST_ROUNDS), MOST_ROUNDS);
    for (uint64_t number = 0; number < (plan.is_of_last_block ? 1 : WALKS); number++) {
        const struct record *launch = launches[number * launch_count / WALKS];

        if (is_possible(launch->arguments.block)) {
            start(walker, launch, number);
            follow(walker);
        }
    }
    mark_open_loops(function, walks.instructions);
    arena_free(&scratch);
    return walks;
}

struct warp_walks warp_walk(struct arena *arena, const struct gpu_function *function,
                            const struct record *const *launches, size_t launch_count,
                            const uint64_t *samples)
{
    return walk(arena, function, launches, launch_count, samples, (struct walk_plan){0});
}

struct warp_walks warp_walk_by_plan(struct arena *arena, const struct gpu_function *function,
                                    const struct record *launch, struct walk_plan plan)
{
    return walk(arena, function, &launch, 1, NULL, plan);
}
