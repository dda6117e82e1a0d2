#include "report/rules/local_cost.h"

#include "report/analyses/occupancy.h"
#include "report/code/launch_shape.h"
#include "report/rules/kernel_savings.h"

#include <math.h>

enum { WORD_BYTES = 4, FEWEST_WARPS = 16 };

/* docs/findings.md gives the method, and docs/benchmarks.md how well it does. */
#define LOCAL_STORE_CYCLES 8.0
#define SLOW_CYCLES_PER_NS 1.4
#define MOST_REMAINING_UNSAMPLED (1 / 3.0)

static bool is_of_use(const struct gpu_function *function, uint32_t index, enum local_use use)
{
    return function->instructions[index].space == SPACE_LOCAL &&
           function->is_spill[index] == (use == LOCAL_SPILLS);
}

uint64_t local_cost_registers_wanted(const struct gpu_function *function)
{
    return smaller(function->record->registers + function->record->local_bytes / WORD_BYTES,
                   SASS_ZERO);
}

/* On one multiprocessor, as a mean over the waves, if each thread has so many registers. */
static double resident_warps(struct record_shape shape, const struct record_device *device,
                             uint64_t registers)
{
    shape.registers = registers;

    double blocks = fmax(ratio(shape_blocks(&shape), device->multiprocessors), 1);
    double waves = ceil(blocks / fmax((double)occupancy_of(&shape, device).blocks, 1));

    return (double)shape_block_warps(&shape) * blocks / waves;
}

/* One of the accesses in `range` whose line has most blame, or with none most of them. */
static uint32_t hottest_access(const struct model *model, const struct gpu_function *function,
                               struct code_loop range, enum local_use use,
                               const struct kernel_blame *blame)
{
    struct inlined_calls calls = {0};
    struct arena scratch = {0};
    struct map by_line = {0};
    uint32_t hottest = 0;
    double most = 0;

    for (uint32_t i = range.first; i <= range.last; i++) {
        if (!is_of_use(function, i, use))
            continue;

        struct frames frames =
            inlined_frames_at(&calls, &model->replay->lines.resolver, function->record->line_table,
                              (uint64_t)i * SASS_SIZE);
        const struct frame *frame = frames_users(&frames, 0);
        const uint64_t key[] = {frame ? (uintptr_t)frame->file : 0, frame ? frame->line : 0};
        void **slot = map_slot(&by_line, &scratch, key, sizeof key);
        double *weight = *slot = *slot ? *slot : ARENA_NEW(&scratch, double);

        *weight += blame ? blame->instructions[i].share : 1;
        if (*weight > most) {
            most = *weight;
            hottest = i;
        }
    }
    arena_free(&scratch);
    return hottest;
}

static struct code_loop all_of(const struct gpu_function *function)
{
    return (struct code_loop){0, function->count - 1};
}

/* The kernel loses its waits for local memory, unless something else then holds it back. */
static struct local_cost sampled_cost(const struct model *model, const struct kernel_blame *blame,
                                      enum local_use use)
{
    const struct gpu_function *function = blame->function;
    struct blamed_instruction local = {0}, global = {0}, other = {0};

    for (uint32_t i = 0; i < function->count; i++) {
        struct blamed_instruction *sum = is_of_use(function, i, use)                       ? &local
                                         : function->instructions[i].space == SPACE_GLOBAL ? &global
                                                                                           : &other;

        sum->share += blame->instructions[i].share;
        sum->rate += blame->instructions[i].rate;
    }
    if (!(local.rate > 0))
        return (struct local_cost){1};

    double part = local.rate / (local.rate + global.rate + other.rate), waiting = local.share;
    double least = blame->issue_share * (1 - part) / BEST_ISSUE_SHARE;

    if (use == LOCAL_ARRAYS) {
        /* Threads that differ in their index flood the caches, and global loads queue behind. */
        waiting += local.share * global.share * local.rate / (local.rate + global.rate);
    } else {
        /* With more registers, fewer warps are left to hide each other's waits. */
        least =
            fmax(least, kernel_savings_own_pace(model, blame->kernel) * (1 - part) *
                            resident_warps(*blame->shape, blame->device, blame->shape->registers) /
                            resident_warps(*blame->shape, blame->device,
                                           local_cost_registers_wanted(function)));
    }
    return (struct local_cost){fmax(1 - waiting, least), part,
                               hottest_access(model, function, all_of(function), use, blame)};
}

/* The most of a multiprocessor's time that one warp's instruction is likely to take. */
static double most_cycles(const struct sass_instruction *instruction)
{
    enum { SCATTERED = 80, CONFLICTING = 8, SLOW_UNIT = 2 };

    if (instruction->space == SPACE_SHARED)
        return CONFLICTING;
    if ((instruction->space && instruction->space != SPACE_CONSTANT) ||
        instruction->kind == SASS_TEXTURE || instruction->kind == SASS_CALL)
        return SCATTERED;
    switch (instruction->kind) {
    case SASS_FP32:
    case SASS_FP16:
    case SASS_MOVE:
    case SASS_UNIFORM:
        return 0.25;
    case SASS_INTEGER:
        return 0.5;
    default:
        return SLOW_UNIT;
    }
}

/* One pass through the code at one depth of loops. */
struct code_pass {
    double spill_cycles, other_cycles;
    uint32_t instructions, spills;
};

/* A store that a branch may skip could be on a path that is never taken. */
static struct code_pass pass_through(const struct gpu_function *function, struct code_loop range,
                                     uint8_t depth)
{
    struct code_pass pass = {0};
    uint32_t sure_from = 0;

    for (uint32_t i = range.first; i <= range.last; i++) {
        const struct sass_instruction *each = &function->instructions[i];

        if (each->kind == SASS_BRANCH && (!each->has_target || each->target <= range.last))
            sure_from = (uint32_t)larger(sure_from, each->has_target ? each->target : UINT32_MAX);
        if (function->loops.depth[i] != depth)
            continue;
        pass.instructions++;
        pass.spills += function->is_spill[i];
        if (!function->is_spill[i])
            pass.other_cycles += most_cycles(each);
        else if (each->kind == SASS_STORE && !each->is_conditional && i >= sure_from)
            pass.spill_cycles += LOCAL_STORE_CYCLES * each->bytes / WORD_BYTES;
    }
    return pass;
}

/*
 * Without samples it is not known which loop is hot, nor how the other accesses fare. So each is
 * taken at its worst, and only a gain that is large even then is one whose size is known.
 */
static struct local_cost unsampled_cost(const struct model *model, const struct kernel *kernel,
                                        const struct gpu_function *function)
{
    const struct shape_time *shape = kernel_times_of(&model->kernels, kernel)->main_shape;
    const struct record_device *device = catalog_device(&model->replay->catalog, shape->device);
    const struct code_loop *least_slowed = NULL;
    struct local_cost cost = {0};

    VEC_EACH(loop, function->loops.list) {
        struct code_pass pass = pass_through(function, *loop, function->loops.depth[loop->first]);
        double remaining = pass.other_cycles / fmax(pass.spill_cycles, 1);

        if (remaining > cost.remaining) {
            cost = (struct local_cost){remaining, ratio(pass.spills, pass.instructions)};
            least_slowed = loop;
        }
    }

    /* The code outside the loops runs once in each warp. */
    double warps = ratio(shape_blocks(shape->record) * shape_block_warps(shape->record),
                         device->multiprocessors);
    double cycles = ratio(shape->ns, shape->launches) * SLOW_CYCLES_PER_NS;
    struct code_pass rest = pass_through(function, all_of(function), 0);

    cost.remaining += warps * rest.other_cycles / cycles;
    if (!least_slowed || !(cost.remaining <= MOST_REMAINING_UNSAMPLED) ||
        resident_warps(*shape->record, device, shape->record->registers) < FEWEST_WARPS)
        return (struct local_cost){1};
    cost.hottest = hottest_access(model, function, *least_slowed, LOCAL_SPILLS, NULL);
    return cost;
}

/* With a limit lifted, what does not fit in all of a thread's registers is still spilled. */
static struct local_cost with_lasting_spills(const struct gpu_function *function,
                                             struct local_cost cost)
{
    uint64_t gained = since(function->record->registers, local_cost_registers_wanted(function));
    uint64_t words = function->record->local_bytes / WORD_BYTES;

    if (function->cap && gained < words)
        cost.remaining = 1 - (1 - cost.remaining) * ratio(gained, words);
    return cost;
}

struct local_cost local_cost_of(const struct model *model, const struct kernel *kernel,
                                enum local_use use)
{
    const struct gpu_function *function = kernel_code_of(&model->code, kernel)->function;
    const struct kernel_blame *blame = blame_of(&model->blame, kernel);
    bool is_sampled = blame && blame->function->instructions == function->instructions &&
                      blame->function->is_spill;

    if (use == LOCAL_ARRAYS)
        return is_sampled ? sampled_cost(model, blame, use) : (struct local_cost){1};
    return with_lasting_spills(function, is_sampled ? sampled_cost(model, blame, use)
                                                    : unsampled_cost(model, kernel, function));
}
