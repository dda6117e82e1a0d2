#include "report/code/footprint.h"

#include "report/util/figures.h"

#include <math.h>
#include <stdlib.h>

/* The addresses that some instructions ask for, over the whole grid. */
struct address_run {
    uint64_t lowest, highest;
    double least, most;
    bool is_strewn; /* a warp uses a quarter of each sector at most */
};

/* An array of this size stays in any L2 cache. */
#define CACHED_BYTES (4 << 20)

typedef VEC(struct address_run) run_list;

static int by_address(const void *left, const void *right)
{
    return ascending(&((const struct address_run *)left)->lowest,
                     &((const struct address_run *)right)->lowest);
}

/*
 * Instructions whose addresses overlap may ask for the same bytes, as a stencil's do, or not. A
 * sector that warps use bit by bit may leave the cache in between, and be fetched for each.
 */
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
            array.is_strewn |= runs.at[i].is_strewn;
        }

        double span = (double)(array.highest - array.lowest) * widening;

        sum->least += fmin(array.least, span);
        sum->most += array.is_strewn && span > CACHED_BYTES ? array.most : fmin(array.most, span);
    }
}

/* What a thread has just written comes back from the cache. */
static bool is_among(run_list runs, struct address_run run)
{
    VEC_EACH(other, runs)
        if (other->lowest == run.lowest && other->highest == run.highest)
            return true;
    return false;
}

/* Walks in which every test of data has an answer. They are made when first needed. */
struct answered_walks {
    struct arena *arena;
    struct warp_walks by_answer[ANSWER_VARIED + 1];
};

static const struct requests *answered_requests(struct answered_walks *answered,
                                                const struct survey *survey,
                                                enum walk_answer answer, uint32_t index)
{
    struct warp_walks *walks = &answered->by_answer[answer];

    if (!walks->instructions)
        *walks = warp_walk_by_plan(answered->arena, survey->function, &survey->launch,
                                   (struct walk_plan){answer, survey->rounds});
    return &walks->instructions[index].requests;
}

static struct address_run run_of(const struct survey *survey, uint32_t index,
                                 const struct requests *requests)
{
    double bytes = SECTOR_BYTES * survey_weight(survey, index);

    return (struct address_run){
        requests->lowest, requests->highest + survey->function->instructions[index].bytes,
        bytes * (double)requests->least_sectors, bytes * (double)requests->sectors,
        requests->count && requests->sectors >= 4 * requests->least_sectors};
}

/*
 * Of an access whose address data chooses among a few. It asks for no less than with the most
 * frugal answer. At the most, each lane goes its own way, somewhere between all their addresses.
 */
static bool find_chosen_run(struct answered_walks *answered, const struct survey *survey,
                            uint32_t index, struct address_run *run)
{
    uint64_t count = 0;

    *run = (struct address_run){UINT64_MAX, 0, HUGE_VAL,
                                SECTOR_BYTES * WARP_LANES * survey_most_runs(survey, index)};
    for (enum walk_answer answer = ANSWER_NO; answer <= ANSWER_VARIED; answer++) {
        const struct requests *requests = answered_requests(answered, survey, answer, index);
        struct address_run one = run_of(survey, index, requests);

        if (requests->unknown || requests->relative)
            return false;
        run->least = fmin(run->least, fmin(one.least, (double)(one.highest - one.lowest)));
        run->lowest = requests->count ? smaller(run->lowest, one.lowest) : run->lowest;
        run->highest = larger(run->highest, one.highest);
        run->is_strewn |= one.is_strewn;
        count += requests->count;
    }
    /* Fewer would not show how far the addresses reach. */
    return count > survey->walks.warps / 2;
}

static bool find_run(struct answered_walks *answered, const struct survey *survey, uint32_t index,
                     struct address_run *run)
{
    const struct walked_instruction *walked = &survey->walks.instructions[index];
    const struct requests *requests = &walked->requests;

    if (requests->relative || walked->may_run_more || isinf(survey->chances[index]))
        return false;
    if (requests->count && !requests->unknown) {
        *run = run_of(survey, index, requests);
        run->most *= fmax(survey->chances[index] / (double)walked->visits, 1);
    } else if (!find_chosen_run(answered, survey, index, run)) {
        return false;
    }
    if (survey->chances[index] > 0 || walked->guesses)
        run->least = 0;
    return true;
}

static bool add_accesses(struct arena *arena, const struct survey *survey,
                         struct footprint *footprint)
{
    struct answered_walks answered = {arena};
    run_list read = {0}, written = {0};

    for (uint32_t i = 0; i < survey->function->count; i++) {
        const struct sass_instruction *instruction = &survey->function->instructions[i];
        struct address_run run;

        if (!survey_leaves_multiprocessor(instruction) ||
            !(survey->walks.instructions[i].lanes || survey->chances[i] > 0))
            continue;
        if (!find_run(&answered, survey, i, &run))
            return false;
        if (instruction->kind != SASS_STORE && !is_among(written, run))
            VEC_PUSH(arena, read, run);
        if (instruction->kind != SASS_LOAD && instruction->kind != SASS_COPY)
            VEC_PUSH(arena, written, run);
    }

    /* The warps that were followed fall short of each end of the grid by one of their gaps. */
    double widening = 1 + ratio(2, survey->walks.warps);

    add_runs(footprint, read, widening);
    add_runs(footprint, written, widening);
    return true;
}

bool footprint_find(const struct survey *survey, struct footprint *footprint)
{
    struct arena arena = {0};

    *footprint = (struct footprint){0};

    bool is_known = add_accesses(&arena, survey, footprint);

    arena_free(&arena);
    return is_known;
}
