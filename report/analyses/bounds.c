#include "report/analyses/bounds.h"

#include "report/analyses/unit_work.h"
#include "report/analyses/unmixing.h"

#include <math.h>
#include <stdlib.h>

/* A share speaks for a kernel if it is known to within this. */
#define WIDEST_ERROR 0.10

/* The readings themselves are no better than this. */
#define LEAST_ERROR 0.02
#define ROUNDING 1e-9

/*
 * A unit is near its limit from two thirds of what the best code gets out of it, so that no tuning
 * could gain more than half. Copies and tensor products reach over 90% of the peak. Arithmetic
 * shares its issue slots with loads and branches, and reaches a little over 80%.
 */
static const struct {
    const char *name, *words;
    enum bound bound;
    double near;
} units[GAUGES] = {
    [GAUGE_MEMORY] = {"memory", "memory", BOUND_MEMORY, 0.60},
    [GAUGE_TENSOR] = {"tensor", "tensor cores", BOUND_TENSOR, 0.60},
    [GAUGE_FP64] = {"fp64", "double units", BOUND_ARITHMETIC, 0.55},
    [GAUGE_FP32] = {"fp32", "float units", BOUND_ARITHMETIC, 0.55},
    [GAUGE_FP16] = {"fp16", "half units", BOUND_ARITHMETIC, 0.55},
    [GAUGE_INTEGER] = {"integer", "integer units", BOUND_ARITHMETIC, 0.55},
};

const char *bounds_name(enum bound bound)
{
    static const char *const names[] = {NULL, "none", "memory", "arithmetic", "tensor"};

    return names[bound];
}

const char *bounds_basis_name(enum basis basis)
{
    static const char *const names[] = {NULL, "kernel", "mix", "code"};

    return names[basis];
}

const char *bounds_gauge_name(enum gauge gauge)
{
    return units[gauge].name;
}

const char *bounds_gauge_words(enum gauge gauge)
{
    return units[gauge].words;
}

const char *bounds_words(struct arena *arena, const struct judged_time *time)
{
    const struct judgement *judgement = &time->judgement;

    if (judgement_is_near_limit(judgement))
        return arena_format(arena, "%s at %s", units[judgement->busiest].words,
                            figure_share(judgement_share(judgement)).text);
    if (time->is_copying)
        return "copies";
    return judgement->bound == BOUND_NONE ? "below every limit" : "not judged";
}

const char *bounds_why_unjudged(const struct bounds *bounds, const struct replay *replay)
{
    uint64_t shared_ns = 0;

    VEC_EACH(device, bounds->use->by_device)
        shared_ns += *device ? (*device)->shared_ns : 0;
    if (shared_ns > bounds->unjudged_ns / 4)
        return "another process used the GPU";
    VEC_EACH(note, replay->recorded_notes)
        if (note->kind == NOTE_NO_GAUGES)
            return catalog_string_or(&replay->catalog, note->text, "NVML gave no readings");
    /* In this time NVML would have given a reading, so the trace is from before cuprof asked. */
    if (!replay_measured(replay, MEASURED_GAUGES) && replay->timelines.any.busy_ns > NS_PER_S)
        return "the trace has no readings of its activity";
    return "it was over too soon, or too uneven, for NVML's readings";
}

/* A unit that is near its limit comes before any that is not. */
static double pressure(const struct judgement *judgement, enum gauge gauge)
{
    return judgement->share[gauge] + (judgement->share[gauge] >= units[gauge].near);
}

static void find_busiest(struct judgement *judgement)
{
    for (enum gauge gauge = 0; units[gauge].bound; gauge++)
        if (pressure(judgement, gauge) > pressure(judgement, judgement->busiest))
            judgement->busiest = gauge;
    judgement->bound = judgement_share(judgement) >= units[judgement->busiest].near
                           ? units[judgement->busiest].bound
                           : BOUND_NONE;
}

static struct judgement judge(enum basis basis, const struct share_range shares[GAUGES])
{
    struct judgement judgement = {.basis = basis};

    for (enum gauge gauge = 0; gauge < GAUGES; gauge++) {
        struct share_range range = shares[gauge];
        double share = range.likely;

        /* A share nearer the middle of its range has a smaller error. */
        if (range.high - range.low <= 2 * WIDEST_ERROR)
            share = fmin(fmax(share, range.high - WIDEST_ERROR), range.low + WIDEST_ERROR);
        judgement.share[gauge] = share;
        judgement.error[gauge] = fmax(fmax(share - range.low, range.high - share), LEAST_ERROR);
    }
    find_busiest(&judgement);
    return judgement;
}

bool judgement_knows(const struct judgement *judgement, enum gauge gauge)
{
    return judgement->error[gauge] <= WIDEST_ERROR + ROUNDING;
}

/* The busiest unit's share is known. It is near its limit, or no other unit can be. */
static bool is_clear(const struct judgement *judgement)
{
    for (enum gauge gauge = 0; units[gauge].bound; gauge++)
        if (!judgement_is_near_limit(judgement) &&
            judgement->share[gauge] + judgement->error[gauge] >
                units[gauge].near + WIDEST_ERROR + ROUNDING)
            return false;
    return judgement_knows(judgement, judgement->busiest);
}

/* No other unit can be much busier than the one that seems busiest. */
static bool is_unrivalled(const struct judgement *judgement)
{
    for (enum gauge gauge = 0; units[gauge].bound; gauge++)
        if (judgement->share[gauge] + judgement->error[gauge] >
            judgement_share(judgement) + WIDEST_ERROR + ROUNDING)
            return false;
    return true;
}

/* What was read in a small part of a kernel's time may not hold for the rest. */
static bool was_read(const struct kernel_use *use)
{
    return use->measured_ns > use->ns / 5;
}

/* Of kernels that run side by side, any may be the one that keeps a unit busy. */
static bool ran_alone(const struct kernel_use *use)
{
    return use->beside_ns <= use->ns / 10;
}

struct columns {
    struct judgement judgement[UNMIXED_COLUMNS];
    bool is_clear[UNMIXED_COLUMNS];
};

/* What is known at each attempt. The later ones cost more, and rest on more assumptions. */
enum knowledge { KNOWS_READINGS, KNOWS_BYTES, KNOWS_INSTRUCTIONS };

/* Judges those that are not yet clear. */
static void judge_alone(struct bounds *bounds, struct replay *replay, struct unmixing *unmixing,
                        enum knowledge knowledge, struct columns *columns)
{
    VEC_EACH(kernel, replay->kernels.list) {
        size_t column = unmixing_column(unmixing, *kernel);
        struct judgement *judgement = &columns->judgement[column];
        struct share_range shares[GAUGES];

        if (!column || columns->is_clear[column] ||
            !ran_alone(SIDE_READ(bounds->use->by_kernel, (*kernel)->index)) ||
            !unmixing_alone(unmixing, column, shares))
            continue;
        *judgement = judge(knowledge == KNOWS_READINGS ? BASIS_KERNEL : BASIS_CODE, shares);
        judgement->knows_memory = judgement_knows(judgement, GAUGE_MEMORY);
        judgement->own_memory = judgement->share[GAUGE_MEMORY];
        columns->is_clear[column] =
            is_clear(judgement) && (knowledge < KNOWS_INSTRUCTIONS || is_unrivalled(judgement));
    }
}

static void learn_expectations(struct bounds *bounds, struct replay *replay,
                               struct unmixing *unmixing, const struct columns *columns)
{
    VEC_EACH(kernel, replay->kernels.list) {
        size_t column = unmixing_column(unmixing, *kernel);

        if (column && !columns->is_clear[column] &&
            ran_alone(SIDE_READ(bounds->use->by_kernel, (*kernel)->index)))
            expectations_narrow(&bounds->expectations, &replay->catalog, *kernel,
                                unmixing_expected(unmixing, column));
    }
    unmixing_solve(unmixing);
}

/* A kernel whose memory's share is known may lack only those of its other units. */
static void learn_unit_work(struct bounds *bounds, struct replay *replay, struct unmixing *unmixing,
                            const struct columns *columns)
{
    VEC_EACH(kernel, replay->kernels.list) {
        size_t column = unmixing_column(unmixing, *kernel);

        if (!columns->is_clear[column] && columns->judgement[column].knows_memory)
            unit_work_narrow(&bounds->expectations, &replay->catalog, *kernel,
                             unmixing_expected(unmixing, column));
    }
    unmixing_solve(unmixing);
}

/* Without the kernels that are clear, if enough remains. Otherwise with them. */
static void judge_mix(const struct unmixing *unmixing, size_t column, struct columns *columns)
{
    static const bool none[UNMIXED_COLUMNS];
    struct judgement *judgement = &columns->judgement[column], mix = {0};
    struct share_range shares[GAUGES];

    if (unmixing_around(unmixing, column, columns->is_clear, shares)) {
        mix = judge(BASIS_MIX, shares);
        if (fmin(mix.error[mix.busiest], mix.error[GAUGE_MEMORY]) > 2 * WIDEST_ERROR &&
            unmixing_around(unmixing, column, none, shares))
            mix = judge(BASIS_MIX, shares);
    }
    mix.knows_memory = judgement->knows_memory;
    mix.own_memory = judgement->own_memory;
    *judgement = mix;
}

static void judge_kernels(struct bounds *bounds, struct replay *replay)
{
    struct arena scratch = {0};
    struct unmixing *unmixing = unmixing_of(&scratch, bounds->use);
    struct columns columns = {0};

    if (!unmixing)
        return;
    judge_alone(bounds, replay, unmixing, KNOWS_READINGS, &columns);
    learn_expectations(bounds, replay, unmixing, &columns);
    judge_alone(bounds, replay, unmixing, KNOWS_BYTES, &columns);
    learn_unit_work(bounds, replay, unmixing, &columns);
    judge_alone(bounds, replay, unmixing, KNOWS_INSTRUCTIONS, &columns);
    for (size_t column = 0; column < UNMIXED_COLUMNS; column++)
        if (!columns.is_clear[column])
            judge_mix(unmixing, column, &columns);
    VEC_EACH(kernel, replay->kernels.list)
        if (was_read(SIDE_READ(bounds->use->by_kernel, (*kernel)->index)))
            *SIDE_ENTRY(&replay->arena, bounds->by_kernel, (*kernel)->index) =
                columns.judgement[unmixing_column(unmixing, *kernel)];
    arena_free(&scratch);
}

/* A mean over shares that differ much would be true of no kernel, and of no phase of the run. */
static bool are_alike(const struct judgement *a, const struct judgement *b)
{
    if (a->bound != b->bound || judgement_is_own(a) != judgement_is_own(b))
        return false;
    return !judgement_is_near_limit(a) ||
           (a->busiest == b->busiest &&
            fabs(judgement_share(a) - judgement_share(b)) <= WIDEST_ERROR);
}

static struct judged_time *time_under(struct bounds *bounds, struct arena *arena,
                                      const struct judgement *judgement)
{
    VEC_EACH(time, bounds->times)
        if (are_alike(&time->judgement, judgement))
            return time;
    VEC_PUSH(arena, bounds->times, (struct judged_time){*judgement});
    return &bounds->times.at[bounds->times.count - 1];
}

static void add_kernel(struct bounds *bounds, struct arena *arena, struct judged_kernel kernel)
{
    const struct judgement *own = bounds_of(bounds, kernel.kernel);
    struct judged_time *time = time_under(bounds, arena, own);
    struct judgement *mean = &time->judgement;

    time->ns += kernel.ns;
    VEC_PUSH(arena, time->kernels, kernel);
    for (enum gauge gauge = 0; gauge < GAUGES; gauge++) {
        mean->share[gauge] += (own->share[gauge] - mean->share[gauge]) * ratio(kernel.ns, time->ns);
        mean->error[gauge] += (own->error[gauge] - mean->error[gauge]) * ratio(kernel.ns, time->ns);
    }
    if (own->bound == BOUND_NONE)
        find_busiest(mean);
    *(judgement_is_near_limit(own) ? &bounds->near_limit_ns
      : own->bound == BOUND_NONE   ? &bounds->below_limits_ns
                                   : &bounds->unjudged_ns) += kernel.ns;
}

int bounds_by_kernel_time(const void *left, const void *right)
{
    const struct judged_kernel *a = left, *b = right;

    return a->ns != b->ns ? descending(a->ns, b->ns)
                          : descending(b->kernel->index, a->kernel->index);
}

int bounds_by_time(const void *left, const void *right)
{
    return descending(((const struct judged_time *)left)->ns,
                      ((const struct judged_time *)right)->ns);
}

/* Digests of the formats that had no readings have only a plain sum, overlaps included. */
static uint64_t time_of(const struct bounds *bounds, const struct replay *replay,
                        const struct kernel *kernel)
{
    enum { FIRST_FORMAT_WITH_READINGS = 3 };
    uint64_t ns = SIDE_READ(bounds->use->by_kernel, kernel->index)->ns;

    if (kernel->communicates)
        return 0;
    return replay->header.identity.version < FIRST_FORMAT_WITH_READINGS
               ? larger(ns, kernel_times_of(bounds->kernels, kernel)->ns)
               : ns;
}

/* Where several GPUs work at once, each one's time is scaled down alike. */
static void divide_time(struct bounds *bounds, struct replay *replay)
{
    const struct timelines *timelines = &replay->timelines;
    uint64_t all = 0, in_kernels = 0, so_far = 0, given = 0;

    VEC_EACH(device, timelines->used)
        all += timelines->of_device[*device]->busy_ns;
    VEC_EACH(kernel, replay->kernels.list)
        in_kernels += time_of(bounds, replay, *kernel);
    all = larger(all, in_kernels);
    VEC_EACH(kernel, replay->kernels.list) {
        so_far += time_of(bounds, replay, *kernel);

        uint64_t ns = since(given, scaled(timelines->any.busy_ns, so_far, all));

        given += ns;
        if (ns)
            add_kernel(bounds, &replay->arena, (struct judged_kernel){*kernel, ns});
    }
    VEC_EACH(time, bounds->times)
        qsort(time->kernels.at, time->kernels.count, sizeof *time->kernels.at,
              bounds_by_kernel_time);
    bounds->copying_ns = since(given, timelines->any.busy_ns);
    if (bounds->copying_ns)
        VEC_PUSH(&replay->arena, bounds->times,
                 (struct judged_time){.is_copying = true, .ns = bounds->copying_ns});
    if (bounds->times.count)
        qsort(bounds->times.at, bounds->times.count, sizeof *bounds->times.at, bounds_by_time);
}

static void finish(void *state, struct replay *replay)
{
    judge_kernels(state, replay);
    divide_time(state, replay);
}

const struct analysis bounds_analysis = {.finish = finish};
