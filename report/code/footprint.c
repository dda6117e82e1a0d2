#include "report/code/footprint.h"

#include "report/util/figures.h"

#include <math.h>
#include <stdlib.h>

/* The addresses that some instructions ask for, over the whole grid. */
struct address_run {
    uint64_t lowest, highest;
    double least, most;
};

typedef VEC(struct address_run) run_list;

static int by_address(const void *left, const void *right)
{
    return ascending(&((const struct address_run *)left)->lowest,
                     &((const struct address_run *)right)->lowest);
}

/* Instructions whose addresses overlap may ask for the same bytes, as a stencil's do, or not. */
static void add_runs(struct footprint *sum, run_list runs, double widening)
{
    if (runs.count)
        qsort(runs.at, runs.count, sizeof *runs.at, by_address);
    for (size_t i = 0; i < runs.count;) {
        struct address_run array = runs.at[i];

        for (i++; i < runs.count && runs.at[i].lowest <= array.highest; i++) {
            array.highest = larger(array.highest, runs.at[i].highest);
            array.least = fmax(array.least, runs.at[i].least);
            array.most += runs.at[i].most;
        }

        double span = (double)(array.highest - array.lowest) * widening;

        sum->least += fmin(array.least, span);
        sum->most += fmin(array.most, span);
    }
}

static bool leaves_multiprocessor(const struct sass_instruction *instruction)
{
    return instruction->kind == SASS_TEXTURE || instruction->kind == SASS_UNKNOWN ||
           (instruction->kind == SASS_CALL && !instruction->has_target) ||
           (instruction->kind >= SASS_LOAD && instruction->kind <= SASS_COPY &&
            instruction->space != SPACE_CONSTANT &&
            (instruction->space != SPACE_SHARED || instruction->kind == SASS_COPY));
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

static bool has_access_in_loop(const struct gpu_function *function)
{
    for (uint32_t i = 0; i < function->count; i++)
        if (function->loops.depth[i] && leaves_multiprocessor(&function->instructions[i]))
            return true;
    return false;
}

/* What a thread has just written comes back from the cache. */
static bool is_among(run_list runs, struct address_run run)
{
    VEC_EACH(other, runs)
        if (other->lowest == run.lowest && other->highest == run.highest)
            return true;
    return false;
}

/* Data decides whether the instructions from this one up to the result are run. */
static uint32_t reach_of_guess(const struct gpu_function *function, uint32_t index)
{
    const struct sass_instruction *guessed = &function->instructions[index];

    if (guessed->kind == SASS_EXIT)
        return function->count;
    if (guessed->kind != SASS_BRANCH || !guessed->has_target || guessed->target <= index)
        return index + 1;

    /* The code that it skips may end by skipping the other way's. */
    const struct sass_instruction *last = &function->instructions[guessed->target - 1];

    return last->kind == SASS_EXIT ? function->count
           : last->kind == SASS_BRANCH && last->has_target
               ? (uint32_t)larger(guessed->target, last->target)
               : guessed->target;
}

static bool add_walks(struct arena *arena, const struct gpu_function *function,
                      const struct record *launch, struct footprint *footprint)
{
    const uint64_t *no_samples = arena_alloc(arena, function->count * sizeof *no_samples);
    struct warp_walks walks = warp_walk(arena, function, &launch, 1, no_samples);
    double bytes = SECTOR_BYTES * warps_in(&launch->arguments) * ratio(1, walks.warps);
    run_list read = {0}, written = {0};
    uint64_t doubted_until = 0;

    for (uint32_t i = 0; i < function->count; i++) {
        const struct sass_instruction *instruction = &function->instructions[i];
        const struct requests *requests = &walks.instructions[i].requests;
        struct address_run run = {requests->lowest, requests->highest + instruction->bytes,
                                  bytes * (double)requests->least_sectors,
                                  bytes * (double)requests->sectors};

        if (walks.instructions[i].guesses)
            doubted_until = larger(doubted_until, reach_of_guess(function, i));
        if (!leaves_multiprocessor(instruction) ||
            (!walks.instructions[i].lanes && i >= doubted_until))
            continue;
        if (!requests->count || requests->unknown || requests->relative)
            return false;
        if (i < doubted_until)
            run.least = 0;
        if (instruction->kind != SASS_STORE && !is_among(written, run))
            VEC_PUSH(arena, read, run);
        if (instruction->kind != SASS_LOAD && instruction->kind != SASS_COPY)
            VEC_PUSH(arena, written, run);
    }

    /* The warps that were followed fall short of each end of the grid by one of their gaps. */
    double widening = 1 + ratio(2, walks.warps);

    add_runs(footprint, read, widening);
    add_runs(footprint, written, widening);
    return walks.warps;
}

bool footprint_find(const struct gpu_function *function, const struct record *launch,
                    struct footprint *footprint)
{
    struct arena arena = {0};

    *footprint = (struct footprint){0};

    bool is_known = !has_access_in_loop(function) && add_walks(&arena, function, launch, footprint);

    arena_free(&arena);
    return is_known;
}
