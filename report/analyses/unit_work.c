#include "report/analyses/unit_work.h"

#include "report/analyses/peaks.h"
#include "report/code/launches.h"
#include "report/code/operation.h"
#include "report/code/survey.h"

#include <math.h>

static const enum gauge counted[] = {GAUGE_FP64, GAUGE_FP32, GAUGE_INTEGER};

enum { COUNTED = sizeof counted / sizeof *counted };

/* The costs below were held against the gauges of this architecture only. */
enum { CALIBRATED_MAJOR = 9 };

/* How far a gauge may be from those costs. It counts cycles, of which a loaded GPU has fewer. */
#define LEAST_FACTOR 0.95
#define MOST_FACTOR 1.12

/* What a unit does, in operations at its peak. */
struct work {
    double least, most;
};

/*
 * In operations for each thread of a warp: a multiply-add is two, and whatever else takes its place
 * as many. The integer gauge leaves out logic on predicates, and shows three instructions more for
 * each warp than its code has.
 */
static double cost_of(const struct gpu_function *function, uint32_t index, enum gauge gauge)
{
    enum { FMUL = 0x20, FFMA = 0x23, AT_START = 3 };
    const struct sass_instruction *instruction = &function->instructions[index];
    uint64_t opcode = sass_bits(instruction, 0, 9);

    if (gauge == GAUGE_FP64)
        return instruction->kind == SASS_FP64 ? 2 : 0;
    if (gauge == GAUGE_FP32)
        return opcode >= FMUL && opcode <= FFMA ? 2 : 0;

    bool is_counted = instruction->kind == SASS_INTEGER && (opcode < PLOP3 || opcode >= FMUL);
    bool is_wide = opcode == IMAD_WIDE || opcode == IMAD_HI;

    return 2 * (is_counted + is_wide + (index ? 0 : AT_START));
}

/* There are half as many integer units as float units. */
static double peak_of(const struct peaks *peaks, enum gauge gauge)
{
    return gauge == GAUGE_INTEGER
               ? peaks->operations[PEAK_FLOAT] / 2
               : peaks->operations[gauge == GAUGE_FP64 ? PEAK_DOUBLE : PEAK_FLOAT];
}

static bool is_sure(const struct survey *survey, uint32_t index)
{
    return !(survey->chances[index] > 0) && !survey->walks.instructions[index].may_run_more;
}

static double walked_runs(const struct survey *survey, uint32_t index)
{
    return (double)survey->walks.instructions[index].visits * survey_weight(survey, index);
}

/* Where only some of the walked warps come, one more or one fewer might have. */
static struct work walked_work(const struct survey *survey, enum gauge gauge)
{
    struct work work = {0};

    for (uint32_t i = 0; i < survey->function->count; i++) {
        double cost = cost_of(survey->function, i, gauge);
        double error = survey->walks.instructions[i].visits % survey->walks.warps
                           ? survey_weight(survey, i)
                           : 0;

        if (!(cost > 0))
            continue;
        work.least += is_sure(survey, i) ? cost * (walked_runs(survey, i) - error) : 0;
        work.most += cost * (survey_most_runs(survey, i) + error);
    }
    return work;
}

/*
 * PC samples say how often the instructions that data decides ran, for each run of those that it
 * does not. Chance moves a count of samples by its root, and twice that is allowed for.
 */
static void narrow_by_samples(const struct survey *survey, const struct kernel_blame *blame,
                              enum gauge gauge, struct work *work)
{
    double all_rate = 0, sure_rate = 0, sure_runs = 0, sure_work = 0, rate = 0, squares = 0;

    for (uint32_t i = 0; i < survey->function->count; i++) {
        double cost = cost_of(survey->function, i, gauge);
        double own = blame->instructions[i].rate;

        all_rate += own;
        if (is_sure(survey, i) && survey->walks.instructions[i].visits) {
            sure_rate += own;
            sure_runs += walked_runs(survey, i);
            sure_work += cost * walked_runs(survey, i);
        } else {
            rate += cost * own;
            squares += cost * cost * own;
        }
    }
    if (!(sure_rate > 0))
        return;

    double one_sample = all_rate / (double)blame->issuing_samples, scale = sure_runs / sure_rate;
    double likely = sure_work + scale * rate;
    double error = 2 * scale * sqrt(one_sample * (squares + rate * rate / sure_rate));

    *work = (struct work){fmax(likely - error, 0), likely + error};
}

/* The least and the most over the shape's launches. False if it is not known. */
static bool find_work(const struct gpu_function *function, const struct record *const *launches,
                      size_t count, const struct kernel_blame *blame, struct work work[COUNTED])
{
    bool is_known = count;

    for (size_t i = 0; is_known && i < count; i++) {
        struct arena scratch = {0};
        const struct survey *survey = survey_of(&scratch, function, launches[i]);

        is_known = survey && !survey->walks.has_lost_threads;
        for (size_t unit = 0; is_known && unit < COUNTED; unit++) {
            struct work one = walked_work(survey, counted[unit]);

            if (blame)
                narrow_by_samples(survey, blame, counted[unit], &one);
            work[unit].least = i ? fmin(work[unit].least, one.least) : one.least;
            work[unit].most = fmax(work[unit].most, one.most);
        }
        arena_free(&scratch);
    }
    return is_known;
}

/*
 * All the kernel's instructions are known and in this function. An unrolled copy of a loop has
 * fewer for the same work, and a stretched launch would not reach it.
 */
static bool can_be_counted(const struct gpu_function *function)
{
    for (uint32_t i = 0; i < function->count; i++) {
        const struct sass_instruction *each = &function->instructions[i];

        if (each->kind == SASS_UNKNOWN || (each->kind == SASS_CALL && !each->has_target))
            return false;
    }
    return function->count && survey_memory_loops(function) <= 1;
}

/* Adds the time that the shape's launches would take at each unit's peak. */
static bool add_shape(const struct catalog *catalog, const struct kernel *kernel,
                      const struct shape_time *shape, const struct kernel_blame *blame,
                      struct work seconds[COUNTED])
{
    const struct gpu_function *function = gpu_function_launched(catalog, shape->record);
    const struct record *launches[LAUNCHES_WALKED];
    size_t count = launches_distinct(catalog, kernel->symbol, shape->record, launches);
    struct peaks peaks = peaks_of_gpu(catalog, shape->device);
    struct work work[COUNTED] = {0};

    if (catalog_device(catalog, shape->device)->major != CALIBRATED_MAJOR ||
        !(peaks.operations[PEAK_FLOAT] > 0) || !function || !can_be_counted(function) ||
        !find_work(function, launches, count, blame && blame->function == function ? blame : NULL,
                   work))
        return false;
    for (size_t unit = 0; unit < COUNTED; unit++) {
        double scale = WARP_LANES * (double)shape->launches / peak_of(&peaks, counted[unit]);

        seconds[unit].least += LEAST_FACTOR * work[unit].least * scale;
        seconds[unit].most += MOST_FACTOR * work[unit].most * scale;
    }
    return true;
}

void unit_work_narrow(const struct expectations *from, const struct catalog *catalog,
                      const struct kernel *kernel, struct share_range shares[GAUGES])
{
    const struct kernel_time *timed = kernel_times_of(from->code->times, kernel);
    const struct kernel_blame *blame = blame_of(from->blame, kernel);
    double whole = (double)timed->ns / NS_PER_S, unknown = 0;
    struct work seconds[COUNTED] = {0};

    VEC_EACH(shape, timed->shapes) {
        /* Samples do not say in which shape they were taken. */
        bool is_sampled =
            blame && blame->issuing_samples && (*shape)->ns > timed->ns - timed->ns / 50;

        if ((*shape)->ns < timed->ns / 50 ||
            !add_shape(catalog, kernel, *shape, is_sampled ? blame : NULL, seconds))
            unknown += (double)(*shape)->ns / NS_PER_S;
    }
    for (size_t i = 0; unknown < whole && i < COUNTED; i++) {
        struct share_range *share = &shares[counted[i]];
        double low = fmax(share->low, seconds[i].least / whole);
        double high = fmin(share->high, (seconds[i].most + unknown) / whole);

        if (low <= high)
            *share = (struct share_range){.low = low, .high = high};
    }
}
