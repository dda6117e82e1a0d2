#include "report/analyses/blame.h"

#include "report/analyses/occupancy.h"
#include "report/code/causes.h"

#include <math.h>
#include <stdlib.h>

/* A kernel is looked into from this part of the samples on. */
enum { SMALLEST_PART = 1000, SCHEDULERS = 4, LAUNCHES_WALKED = 4 };

struct stall {
    uint32_t index;
    const char *reason;
    uint64_t count, not_issued;
};

/* The work on one kernel. */
struct inquiry {
    struct kernel_blame *result;
    const struct sass_instruction *code;
    uint32_t count;
    VEC(struct stall) stalls;
    uint64_t samples, *samples_at;
    struct cause_search search;
    struct map lines;
    struct blame *blame;
    struct replay *replay;
    struct arena *scratch;
};

static bool is_reason(const struct stall *stall, const char *reason)
{
    return strcmp(stall->reason, reason) == 0;
}

/* The latest launches in the main shape. With none, the walks know only that shape. */
static void walk_warps(struct inquiry *inquiry)
{
    struct kernel_blame *result = inquiry->result;
    const struct catalog *catalog = &inquiry->replay->catalog;
    const struct record *launches[LAUNCHES_WALKED];
    struct record bare = {RECORD_ARGUMENTS};
    size_t count = 0;

    memcpy(bare.arguments.grid, result->shape->grid, sizeof bare.arguments.grid);
    memcpy(bare.arguments.block, result->shape->block, sizeof bare.arguments.block);
    for (size_t id = catalog->by_type[RECORD_ARGUMENTS].count; id && count < LAUNCHES_WALKED;
         id--) {
        const struct record *launch = catalog_get(catalog, RECORD_ARGUMENTS, id);
        const struct record_arguments *shape = &launch->arguments;

        if (memcmp(shape->grid, bare.arguments.grid, sizeof shape->grid) == 0 &&
            memcmp(shape->block, bare.arguments.block, sizeof shape->block) == 0 &&
            strcmp(catalog_string_or(catalog, shape->name, ""), result->kernel->symbol) == 0)
            launches[count++] = launch;
    }
    if (!count)
        launches[count++] = &bare;
    result->walks =
        warp_walk(&inquiry->replay->arena, result->function, launches, count, inquiry->samples_at);
}

/* Only a scheduler that holds a warp is sampled. */
static double busy_schedulers(const struct kernel_blame *blame)
{
    const uint64_t *block = blame->shape->block, *grid = blame->shape->grid;
    uint64_t warps = (block[0] * block[1] * block[2] + WARP_LANES - 1) / WARP_LANES;
    double blocks = ratio(grid[0] * grid[1] * grid[2], blame->device->multiprocessors);
    struct occupancy occupancy = occupancy_of(blame->shape, blame->device);

    blocks =
        occupancy.is_known && blocks > (double)occupancy.blocks ? (double)occupancy.blocks : blocks;
    return fmin(SCHEDULERS, (double)warps * fmax(blocks, 1));
}

static bool ends_block(const struct inquiry *inquiry, uint32_t index)
{
    return index + 1 == inquiry->count || inquiry->search.jumps_to[index + 1].count ||
           sass_is_jump(&inquiry->code[index]);
}

/*
 * The share of samples in which a scheduler issued gives how many instructions ran, and the samples
 * of warps as they issue give which. Those are few, so a straight run of code pools its own.
 */
static void estimate_rates(struct inquiry *inquiry)
{
    struct kernel_blame *result = inquiry->result;
    uint64_t *selected = arena_alloc(inquiry->scratch, inquiry->count * sizeof *selected);
    uint64_t all_selected = 0, not_issued = 0, in_block = 0;

    VEC_EACH(stall, inquiry->stalls) {
        not_issued += stall->not_issued;
        selected[stall->index] += is_reason(stall, "selected") ? stall->count : 0;
        all_selected += is_reason(stall, "selected") ? stall->count : 0;
    }
    if (!not_issued || !all_selected)
        return;

    double issued =
        ratio(since(not_issued, inquiry->samples), inquiry->samples) * busy_schedulers(result);

    result->issue_share = issued / SCHEDULERS;
    for (uint32_t first = 0, last = 0; last < inquiry->count; last++) {
        in_block += selected[last];
        if (!ends_block(inquiry, last))
            continue;
        for (uint32_t i = first; i <= last; i++)
            result->instructions[i].rate =
                issued * ratio(in_block, all_selected) / (last - first + 1);
        first = last + 1;
        in_block = 0;
    }
}

static struct frames frames_of(struct inquiry *inquiry, uint32_t index)
{
    return inlined_frames_at(&inquiry->blame->inlined, &inquiry->replay->lines.resolver,
                             inquiry->result->function->record->line_table,
                             (uint64_t)index * SASS_SIZE);
}

static const struct frame *line_frame(const struct frames *frames)
{
    const struct frame *own = frames->count ? frames_at(frames, 0) : NULL;
    const struct frame *caller = inlined_caller(frames);

    return own && own->owner != OWNER_USER && caller ? caller : own;
}

static struct blamed_line *line_at(struct inquiry *inquiry, uint32_t index)
{
    struct frames frames = frames_of(inquiry, index);
    const struct frame *frame = line_frame(&frames);
    const uint64_t key[] = {frame ? (uintptr_t)frame->file : 0, frame ? frame->line : index};
    void **slot = map_slot(&inquiry->lines, inquiry->scratch, key, sizeof key);

    if (!*slot) {
        struct blamed_line *line = *slot = ARENA_NEW(&inquiry->replay->arena, struct blamed_line);

        *line = (struct blamed_line){frame, frames, index};
        VEC_PUSH(&inquiry->replay->arena, inquiry->result->lines, line);
    }
    return *slot;
}

/* NULL unless a routine starts here. */
static const uint32_t *busiest_call(const struct inquiry *inquiry, uint32_t index)
{
    const struct blamed_instruction *blamed = inquiry->result->instructions;
    const uint32_t *busiest = NULL;

    VEC_EACH(jump, inquiry->search.jumps_to[index])
        if (inquiry->code[*jump].kind == SASS_CALL &&
            (!busiest || blamed[*jump].rate > blamed[*busiest].rate))
            busiest = jump;
    return busiest;
}

/*
 * The compiler's own routines, as for pow or a division, lie after the kernel and seem to continue
 * its last line. They belong to the line that calls them.
 */
static void find_lines(struct inquiry *inquiry)
{
    struct blamed_instruction *blamed = inquiry->result->instructions;
    struct blamed_line *calling = NULL;

    for (uint32_t i = 0; i < inquiry->count; i++) {
        const uint32_t *call = i ? busiest_call(inquiry, i) : NULL;

        if (call) {
            struct blamed_line *own = line_at(inquiry, i);

            calling = !own->frame || own == line_at(inquiry, i - 1)
                          ? blamed[*call].line ? blamed[*call].line : line_at(inquiry, *call)
                          : NULL;
        }
        blamed[i].line = calling ? calling : line_at(inquiry, i);
    }
}

static enum expense expense_of(const struct sass_instruction *instruction)
{
    static const enum expense by_kind[SASS_CLASSES] = {
        [SASS_LOAD] = EXPENSE_LOADS,         [SASS_COPY] = EXPENSE_LOADS,
        [SASS_STORE] = EXPENSE_STORES,       [SASS_TEXTURE] = EXPENSE_TEXTURES,
        [SASS_FP64] = EXPENSE_DOUBLES,       [SASS_WIDEN] = EXPENSE_DOUBLES,
        [SASS_NARROW] = EXPENSE_DOUBLES,     [SASS_SPECIAL] = EXPENSE_SPECIAL,
        [SASS_CONVERSION] = EXPENSE_SPECIAL, [SASS_TENSOR] = EXPENSE_TENSOR,
        [SASS_SHUFFLE] = EXPENSE_SHUFFLES,   [SASS_BARRIER] = EXPENSE_BARRIER,
        [SASS_FENCE] = EXPENSE_FENCE};
    static const enum expense by_space[SPACE_GENERIC + 1] = {[SPACE_LOCAL] = EXPENSE_LOCAL,
                                                             [SPACE_SHARED] = EXPENSE_SHARED,
                                                             [SPACE_CONSTANT] = EXPENSE_CONSTANTS};

    if (instruction->kind == SASS_ATOMIC || instruction->kind == SASS_REDUCTION)
        return EXPENSE_ATOMICS;
    if (by_space[instruction->space])
        return by_space[instruction->space];
    return by_kind[instruction->kind] ? by_kind[instruction->kind] : EXPENSE_ARITHMETIC;
}

/* For a stall that stays where it is. */
static enum expense expense_in_place(const struct stall *stall,
                                     const struct sass_instruction *instruction)
{
    static const struct {
        const char *reason;
        enum expense expense;
    } fixed[] = {{"long_scoreboard", EXPENSE_LOADS},
                 {"barrier", EXPENSE_BARRIER},
                 {"membar", EXPENSE_FENCE},
                 {"imc_miss", EXPENSE_CONSTANTS},
                 {"branch_resolving", EXPENSE_BRANCHES},
                 {"no_instructions", EXPENSE_FETCHING},
                 {"gmma", EXPENSE_TENSOR},
                 {"warpgroup_arrive", EXPENSE_TENSOR},
                 {"sleeping", EXPENSE_OTHER},
                 {"misc", EXPENSE_OTHER},
                 {"drain", EXPENSE_STORES}};
    enum expense own = expense_of(instruction);

    for (size_t i = 0; i < COUNT_OF(fixed); i++)
        if (is_reason(stall, fixed[i].reason))
            return fixed[i].expense;
    return is_reason(stall, "wait") && own == EXPENSE_ARITHMETIC ? EXPENSE_CHAINS : own;
}

/* Whether it goes through the queue for global and local memory, and has a "long" scoreboard. */
static bool is_far(const struct sass_instruction *instruction)
{
    return instruction->kind == SASS_TEXTURE || instruction->space == SPACE_GLOBAL ||
           instruction->space == SPACE_LOCAL || instruction->space == SPACE_GENERIC;
}

/* Whether it goes through the other queue. */
static bool is_near(const struct sass_instruction *instruction)
{
    return instruction->space == SPACE_SHARED || instruction->kind == SASS_SPECIAL ||
           instruction->kind == SASS_SHUFFLE || instruction->kind == SASS_CONVERSION ||
           instruction->kind == SASS_WIDEN || instruction->kind == SASS_NARROW;
}

static bool is_not_far(const struct sass_instruction *instruction)
{
    return !is_far(instruction);
}

/* How much of its unit's time an instruction takes. An atomic takes a turn for each thread. */
static double weight_of(const struct inquiry *inquiry, uint32_t index)
{
    const struct walked_instruction *walked = &inquiry->result->walks.instructions[index];
    const struct requests *requests = &walked->requests;
    double turns = expense_of(&inquiry->code[index]) == EXPENSE_ATOMICS
                       ? ratio(walked->lanes, walked->visits)
                       : ratio(requests->passes, requests->count);

    /* What ran too seldom to be seen issuing is still to blame if nothing else is. */
    return (inquiry->result->instructions[index].rate + 1e-9) * fmax(turns, 1);
}

static void charge(struct inquiry *inquiry, uint32_t index, enum expense expense, double share)
{
    struct blamed_instruction *blamed = &inquiry->result->instructions[index];

    blamed->share += share;
    blamed->line->share += share;
    blamed->line->by_expense[expense] += share;
}

/* Among what the latest search found. Returns false if none of that fits. */
static bool spread(struct inquiry *inquiry, bool (*fits)(const struct sass_instruction *),
                   uint64_t samples)
{
    double weight = 0;

    VEC_EACH(index, inquiry->search.found)
        weight += fits(&inquiry->code[*index]) ? weight_of(inquiry, *index) : 0;
    VEC_EACH(index, inquiry->search.found)
        if (fits(&inquiry->code[*index]))
            charge(inquiry, *index, expense_of(&inquiry->code[*index]),
                   ratio(samples, inquiry->samples) * weight_of(inquiry, *index) / weight);
    return weight > 0;
}

static bool follow_back(struct inquiry *inquiry, const struct stall *stall)
{
    bool is_short = is_reason(stall, "short_scoreboard");

    if (is_short || is_reason(stall, "long_scoreboard"))
        causes_of_wait(&inquiry->search, stall->index);
    else if (is_reason(stall, "drain"))
        causes_of_drain(&inquiry->search, stall->index);
    else
        return false;
    return spread(inquiry, is_short ? is_not_far : is_far, stall->count);
}

/* All of a multiprocessor's warps share a queue, so whatever any of them runs may have filled it.
 */
static void blame_stalls(struct inquiry *inquiry)
{
    uint64_t far_queue = 0, near_queue = 0;

    VEC_EACH(stall, inquiry->stalls) {
        const struct sass_instruction *at = &inquiry->code[stall->index];
        bool is_queued = is_reason(stall, "lg_throttle") || is_reason(stall, "mio_throttle");

        if (is_queued && is_far(at))
            far_queue += stall->count;
        else if (is_queued && is_near(at))
            near_queue += stall->count;
        else if (!follow_back(inquiry, stall))
            charge(inquiry, stall->index, expense_in_place(stall, at),
                   ratio(stall->count, inquiry->samples));
    }
    inquiry->search.found.count = 0;
    for (uint32_t i = 0; i < inquiry->count; i++)
        VEC_PUSH(inquiry->scratch, inquiry->search.found, i);
    spread(inquiry, is_far, far_queue);
    spread(inquiry, is_near, near_queue);
}

static int by_share(const void *left, const void *right)
{
    const struct blamed_line *a = *(struct blamed_line *const *)left;
    const struct blamed_line *b = *(struct blamed_line *const *)right;

    return a->share != b->share ? (a->share < b->share) - (a->share > b->share)
                                : descending(b->hottest, a->hottest);
}

static void sum_lines(struct inquiry *inquiry)
{
    struct kernel_blame *result = inquiry->result;

    for (uint32_t i = 0; i < inquiry->count; i++) {
        const struct blamed_instruction *blamed = &result->instructions[i];
        const struct walked_instruction *walked = &result->walks.instructions[i];
        struct blamed_line *line = blamed->line;

        if (blamed->share > result->instructions[line->hottest].share)
            line->hottest = i;
        line->rate += walked->visits ? blamed->rate : 0;
        line->lane_rate += blamed->rate * ratio(walked->lanes, walked->visits);
    }
    VEC_EACH(line, result->lines)
        if ((*line)->share > 0 && line_at(inquiry, (*line)->hottest) == *line)
            (*line)->frames = frames_of(inquiry, (*line)->hottest);
    qsort(result->lines.at, result->lines.count, sizeof *result->lines.at, by_share);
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
    estimate_rates(inquiry);
    find_lines(inquiry);
    blame_stalls(inquiry);
    sum_lines(inquiry);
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

static void finish(void *state, struct replay *replay)
{
    struct blame *blame = state;

    VEC_EACH(kernel, replay->kernels.list) {
        const struct kernel_stalls *stalled = SIDE_READ(blame->stalls->by_kernel, (*kernel)->index);
        const struct shape_time *shape = kernel_times_of(blame->times, *kernel)->main_shape;

        if (!shape || stalled->samples <= blame->stalls->samples / SMALLEST_PART)
            continue;

        struct arena scratch = {0};
        struct inquiry inquiry = {ARENA_NEW(&replay->arena, struct kernel_blame), .blame = blame,
                                  .replay = replay, .scratch = &scratch};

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
