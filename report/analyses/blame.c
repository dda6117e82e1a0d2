#include "report/analyses/blame.h"

#include "report/analyses/inquiry.h"
#include "report/code/launches.h"

#include <stdlib.h>

/* A kernel is looked into from this part of the kernels' time on. */
enum { SMALLEST_PART = 1000, FEWEST_SAMPLES = 100 };

/* The latest launches in the main shape. With none, the walks know only that shape. */
static void walk_warps(struct inquiry *inquiry)
{
    struct kernel_blame *result = inquiry->result;
    const struct catalog *catalog = &inquiry->replay->catalog;
    const struct record *launches[LAUNCHES_WALKED];
    struct record bare = {RECORD_ARGUMENTS};
    size_t count = launches_latest(catalog, result->kernel->symbol, result->shape, launches);

    memcpy(bare.arguments.grid, result->shape->grid, sizeof bare.arguments.grid);
    memcpy(bare.arguments.block, result->shape->block, sizeof bare.arguments.block);
    if (!count)
        launches[count++] = &bare;
    result->walks =
        warp_walk(&inquiry->replay->arena, result->function, launches, count, inquiry->samples_at);
}

static void inquire(struct inquiry *inquiry)
{
    struct kernel_blame *result = inquiry->result;
    struct arena *arena = &inquiry->replay->arena;

    inquiry->code = result->function->instructions;
    inquiry->count = result->function->count;
    inquiry->samples_at =
        arena_alloc(inquiry->scratch, inquiry->count * sizeof *inquiry->samples_at);
    inquiry->search = causes_prepare(inquiry->scratch, result->function);
    result->instructions = arena_alloc(arena, inquiry->count * sizeof *result->instructions);
    VEC_EACH(stall, inquiry->stalls)
        inquiry->samples_at[stall->index] += stall->count;
    result->samples = inquiry->samples;
    walk_warps(inquiry);
    inquiry_estimate_rates(inquiry);
    inquiry_find_lines(inquiry);
    inquiry_blame_stalls(inquiry);
    inquiry_sum_lines(inquiry);
}

/* Kernels of several modules may share a name. Only the code of the most sampled place counts. */
static void gather_stalls(struct inquiry *inquiry, const struct kernel_stalls *stalled)
{
    const struct catalog *catalog = &inquiry->replay->catalog;
    const struct record_samples *most = stalled->sums.at[0];

    VEC_EACH(sum, stalled->sums)
        most = (*sum)->count > most->count ? *sum : most;

    uint64_t code = catalog_get(catalog, RECORD_INSTRUCTION, most->instruction)->instruction.code;
    const struct gpu_function *function = gpu_function_get(catalog, code);

    inquiry->result->function = function;
    VEC_EACH(sum, stalled->sums) {
        const struct record_instruction *place =
            &catalog_get(catalog, RECORD_INSTRUCTION, (*sum)->instruction)->instruction;

        if (!function || place->code != code || place->offset / SASS_SIZE >= function->count)
            continue;
        VEC_PUSH(inquiry->scratch, inquiry->stalls,
                 (struct stall){(uint32_t)(place->offset / SASS_SIZE),
                                catalog_string_or(catalog, (*sum)->reason, ""), (*sum)->count,
                                (*sum)->not_issued});
        inquiry->samples += (*sum)->count;
    }
}

static int by_samples(const void *left, const void *right)
{
    const struct kernel_blame *a = *(const struct kernel_blame *const *)left;
    const struct kernel_blame *b = *(const struct kernel_blame *const *)right;

    return a->samples != b->samples ? descending(a->samples, b->samples)
                                    : descending(b->kernel->index, a->kernel->index);
}

static void finish(void *state, struct replay *replay)
{
    struct blame *blame = state;

    VEC_EACH(kernel, replay->kernels.list) {
        const struct kernel_stalls *stalled = SIDE_READ(blame->stalls->by_kernel, (*kernel)->index);
        const struct kernel_time *time = kernel_times_of(blame->times, *kernel);
        const struct shape_time *shape = time->main_shape;

        if (!shape || stalled->samples < FEWEST_SAMPLES ||
            time->ns < blame->times->ns / SMALLEST_PART)
            continue;

        struct arena scratch = {0};
        struct inquiry inquiry = {ARENA_NEW(&replay->arena, struct kernel_blame), .time = time,
                                  .inlined = &blame->inlined, .replay = replay,
                                  .scratch = &scratch};

        *inquiry.result =
            (struct kernel_blame){*kernel, .shape = shape->record,
                                  .device = catalog_device(&replay->catalog, shape->device)};
        gather_stalls(&inquiry, stalled);
        if (inquiry.samples) {
            inquire(&inquiry);
            VEC_PUSH(&replay->arena, blame->kernels, inquiry.result);
        }
        arena_free(&scratch);
    }
    if (blame->kernels.count)
        qsort(blame->kernels.at, blame->kernels.count, sizeof(struct kernel_blame *), by_samples);
}

const struct kernel_blame *blame_of(const struct blame *blame, const struct kernel *kernel)
{
    VEC_EACH(each, blame->kernels)
        if ((*each)->kernel == kernel)
            return *each;
    return NULL;
}

double blame_active_lanes(const struct kernel_blame *blame)
{
    double rate = 0, lane_rate = 0;

    VEC_EACH(line, blame->lines) {
        rate += (*line)->rate;
        lane_rate += (*line)->lane_rate;
    }
    return rate > 0 ? lane_rate / rate : 0;
}

const struct analysis blame_analysis = {.finish = finish};
