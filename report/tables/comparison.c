#include "report/tables/comparison.h"

#include "report/symbols/names.h"

#include <math.h>
#include <stdlib.h>

#define NO_LOOP "was not measured, since no main loop was found"

const struct metric_info metric_table[METRICS] = {
#define METRIC(id, name, unit, over, section, column, ...)                                         \
    {name, unit, over, section, column, (const char *const[]){__VA_ARGS__, NULL}},
#include "report/tables/metrics.def"
#undef METRIC
};

/* One side's site or kernel. */
struct item {
    const char *label;
    uint64_t position; /* within its function */
    uint64_t value[METRICS];
    bool is_matched;
};

/* The items that only their position tells apart, such as two allocations in one function. */
struct family {
    bool is_kernel;
    VEC(struct item *) items[2];
};

struct cell comparison_cell(enum metric metric, uint64_t value)
{
    return unit_is_real(metric_table[metric].unit) ? real(true, ratio(value, METRIC_SCALE))
                                                   : number(value);
}

const char *comparison_amount(struct arena *arena, enum metric metric, uint64_t value)
{
    struct cell cell = comparison_cell(metric, value);

    return cell_words(arena, &cell, metric_table[metric].unit);
}

const char *comparison_delta(struct arena *arena, enum metric metric, uint64_t before,
                             uint64_t after)
{
    const char *sign = after > before ? "+" : "-";

    if (before == after)
        return "same";
    return arena_format(arena, "%s%s%s", sign,
                        comparison_amount(arena, metric, distance(before, after)),
                        before ? arena_format(arena, " (%s%.1f%%)", sign,
                                              100 * ratio(distance(before, after), before))
                               : "");
}

/* Never 0, which stands for no figure. */
static uint64_t in_millionths(double value)
{
    return (uint64_t)fmin(fmax(value * METRIC_SCALE + 0.5, 1), (double)INT64_MAX);
}

static void combine(uint64_t sum[METRICS], const uint64_t part[METRICS])
{
    for (int i = 0; i < METRICS; i++) {
        if (metric_table[i].over_processes == WORST)
            sum[i] = larger(sum[i], part[i]);
        else if (metric_table[i].over_processes == LEAST && sum[i] && part[i])
            sum[i] = smaller(sum[i], part[i]);
        else
            sum[i] += part[i];
    }
}

static void add_item(struct comparison *comparison, enum diff_side side, const char *key,
                     struct item item, bool is_kernel)
{
    struct arena *arena = &comparison->arena;
    void **slot = map_text_slot(&comparison->families_by_key, arena, key);

    if (!*slot) {
        *slot = ARENA_NEW(arena, struct family);
        VEC_PUSH(arena, comparison->families, *slot);
    }

    struct family *family = *slot;
    const uintptr_t identity[] = {(uintptr_t)family, side, item.position};

    family->is_kernel = is_kernel;
    slot = map_slot(&comparison->items, arena, identity, sizeof identity);
    if (*slot) {
        combine(((struct item *)*slot)->value, item.value);
        return;
    }
    item.label = arena_format(arena, "%s", item.label);
    *slot = memcpy(ARENA_NEW(arena, struct item), &item, sizeof item);
    VEC_PUSH(arena, family->items[side], *slot);
}

static const char *or_empty(const char *words)
{
    return words ? words : "";
}

static void add_site(struct comparison *comparison, enum diff_side side, const struct model *model,
                     const struct site_memory *used)
{
    const struct site *site = used->site;
    static const struct frame nowhere;
    struct arena scratch = {0};
    const struct location *location = &site->line->location;
    const struct frame *frame = location->frame ? location->frame : &nowhere;
    struct item item = {site->label, frame->file ? frame->line : frame->offset,
                        .value = {[M_LEAKED_BYTES] = used->leaked_bytes,
                                  [M_ALLOCATIONS] = used->allocations,
                                  [M_BYTES] = used->bytes,
                                  [M_FAILURES] = used->failures,
                                  [M_MIGRATED_BYTES] = uvm_moved(
                                      &SIDE_READ(model->unified.by_site, site->index)->totals)}};

    item.value[M_PEAK_BYTES + site->memory] = used->peak_bytes;
    if (used->allocations || used->failures)
        add_item(comparison, side,
                 arena_format(&scratch, "%d|%s|%s|%s|%s", site->memory, or_empty(site->name),
                              names_plain(&scratch, or_empty(frame->function)),
                              names_basename(or_empty(frame->file)), or_empty(location->library)),
                 item, false);
    arena_free(&scratch);
}

static bool takes_row(const struct metric_info *metric, const struct row *row)
{
    for (const char *const *name = metric->rows; *name; name++)
        if (strcmp(*name, row->cells[0].text) == 0)
            return true;
    return !metric->rows[0];
}

static struct cell measure(const struct metric_info *metric, const struct profile *profile)
{
    struct arena arena = {0};
    struct table table = table_build(&arena, section_find(metric->section), profile, NULL);
    struct cell sum = incomplete_if(table.is_incomplete, maybe(table.is_measured, 0));
    size_t column = table_column(&table, metric->column);

    VEC_EACH(row, table.rows) {
        const struct cell *cell = &row->cells[column];

        if (!takes_row(metric, row))
            continue;
        sum.is_known &= cell->is_known;
        sum.is_incomplete |= cell->is_incomplete;
        if (cell->is_known)
            sum.number += unit_is_real(metric->unit) ? in_millionths(cell->real) : cell->number;
    }
    arena_free(&arena);
    return sum;
}

/* NVML's readings miss a run's first and last moments, and any time on a shared GPU. */
static void doubt_readings(const char *unknown[METRICS], const struct model *model)
{
    const struct bounds *bounds = &model->bounds;
    uint64_t busy_ns = 0, metered_ns = 0;

    VEC_EACH(device, model->replay->timelines.used) {
        busy_ns += model->replay->timelines.of_device[*device]->busy_ns;
        metered_ns += SIDE_READ(model->gpu_use.by_device, *device)->metered_busy_ns;
    }
    if (!unknown[M_JOULES] && metered_ns < busy_ns - busy_ns / 10)
        unknown[M_JOULES] = "leaves out over a tenth of the GPU's work";
    if (!unknown[M_BOUND_SHARE] &&
        bounds->unjudged_ns > (bounds->near_limit_ns + bounds->below_limits_ns) / 9)
        unknown[M_BOUND_SHARE] = "leaves out over a tenth of the kernels' time";
}

static void add_totals(struct comparison *comparison, enum diff_side side,
                       const struct profile *profile)
{
    const char **unknown = comparison->unknown[side];
    uint64_t value[METRICS];

    for (int i = 0; i < METRICS; i++) {
        struct cell figure = measure(&metric_table[i], profile);

        value[i] = figure.number;
        if (i == M_BOUND_SHARE && !profile->model.kernels.launches)
            continue;
        if (!figure.is_known)
            unknown[i] = "was not measured";
        else if (!replay_is_complete(profile->replay))
            unknown[i] = "comes from a partial trace";
        else if (figure.is_incomplete)
            unknown[i] = "has lost records";
    }
    if (value[M_LAUNCHES] && !value[M_STEP_NS] && !unknown[M_STEP_NS])
        unknown[M_STEP_NS] = unknown[M_STEP_IDLE_NS] = NO_LOOP;
    doubt_readings(unknown, &profile->model);
    combine(comparison->total[side], value);
}

static void add_items(struct comparison *comparison, enum diff_side side,
                      const struct profile *profile)
{
    VEC_EACH(site, profile->model.memory.sites)
        add_site(comparison, side, &profile->model, *site);
    VEC_EACH(kernel, profile->replay->kernels.list) {
        const struct kernel_time *timed = kernel_times_of(&profile->model.kernels, *kernel);
        const struct judgement *judgement = bounds_of(&profile->model.bounds, *kernel);
        uint64_t share =
            judgement_is_own(judgement) ? in_millionths(judgement_share(judgement)) : 0;

        if (timed->launches)
            add_item(comparison, side, (*kernel)->name,
                     (struct item){(*kernel)->short_name, .value = {[M_LAUNCHES] = timed->launches,
                                                                    [M_KERNEL_NS] = timed->ns,
                                                                    [M_BOUND_SHARE] = share}},
                     true);
    }
}

static void add_change(struct comparison *comparison, bool is_kernel, struct item *before,
                       struct item *after)
{
    struct change *change = ARENA_NEW(&comparison->arena, struct change);
    struct item *items[] = {before, after};

    change->is_kernel = is_kernel;
    for (int side = BEFORE; side <= AFTER; side++) {
        if (!items[side])
            continue;
        items[side]->is_matched = change->exists[side] = true;
        change->label = items[side]->label;
        memcpy(change->value[side], items[side]->value, sizeof change->value[side]);
    }
    /* A share has changed only if both runs have it. */
    if (!change->value[BEFORE][M_BOUND_SHARE] || !change->value[AFTER][M_BOUND_SHARE])
        change->value[BEFORE][M_BOUND_SHARE] = change->value[AFTER][M_BOUND_SHARE] = 0;
    VEC_PUSH(&comparison->arena, comparison->changes, change);
}

static int by_position(const void *left, const void *right)
{
    return descending((*(struct item *const *)right)->position,
                      (*(struct item *const *)left)->position);
}

/* How alike two items are: 2 if they did the same, 1 if they allocated the same, else 0. */
static int likeness(const struct item *a, const struct item *b)
{
    if (a->value[M_ALLOCATIONS] != b->value[M_ALLOCATIONS] ||
        a->value[M_BYTES] != b->value[M_BYTES])
        return 0;
    return 1 + (a->value[M_LEAKED_BYTES] == b->value[M_LEAKED_BYTES]);
}

/* The most alike pair off first, so that a new line does not shift every match after it. */
static void match(struct comparison *comparison, struct family *family)
{
    for (int side = BEFORE; side <= AFTER; side++)
        if (family->items[side].count)
            qsort(family->items[side].at, family->items[side].count, sizeof(struct item *),
                  by_position);
    for (int least = 2; least >= 0; least--)
        VEC_EACH(before, family->items[BEFORE])
            VEC_EACH(after, family->items[AFTER])
                if (!(*before)->is_matched && !(*after)->is_matched &&
                    likeness(*before, *after) >= least)
                    add_change(comparison, family->is_kernel, *before, *after);
    for (int side = BEFORE; side <= AFTER; side++)
        VEC_EACH(item, family->items[side])
            if (!(*item)->is_matched)
                add_change(comparison, family->is_kernel, side == BEFORE ? *item : NULL,
                           side == AFTER ? *item : NULL);
}

static bool fell_back(const struct replay *replay)
{
    bool has = replay->has_left_cupti;

    VEC_EACH(note, replay->recorded_notes)
        has |= note->kind == NOTE_NO_GPU_ACTIVITY;
    return has;
}

static void add_method(struct method *method, const struct profile *profile)
{
    const struct replay *replay = profile->replay;
    bool has_graphs = false;

    VEC_EACH(kernel, replay->kernels.list)
        has_graphs |= kernel_times_of(&profile->model.kernels, *kernel)->is_graph;
    method->by_events |= replay_measured(replay, MEASURED_BY_EVENTS);
    method->has_whole_graphs |= has_graphs;
    method->hid_graphs |=
        has_graphs && fell_back(replay) && !(replay->header.identity.options & TRACE_WHOLE_GRAPHS);
}

/* A whole graph is one launch whatever it holds, and its time includes its copies and gaps. */
static void note_unlike(struct comparison *comparison, enum diff_side side, struct method own,
                        struct method other)
{
    static const enum metric counts[] = {M_LAUNCHES, M_COPIES, M_COPY_BYTES};
    static const enum metric times[] = {M_KERNEL_NS, M_GPU_BUSY_NS, M_STEP_IDLE_NS};
    const char **unknown = comparison->unknown[side], *of_times = NULL;

    if (own.has_whole_graphs && !other.has_whole_graphs)
        of_times = comparison->unlike[side] =
            "takes each graph as one launch, whatever it holds, and the other run's does not";
    else if (own.by_events && !other.by_events)
        of_times = "was estimated as with --light, and the other run's was traced";
    if (own.hid_graphs)
        comparison->unlike[side] = "leaves out what its graphs hold, after a fall back to --light";
    for (size_t i = 0; i < COUNT_OF(counts) && comparison->unlike[side]; i++) {
        unknown[counts[i]] = comparison->unlike[side];
        comparison->total[side][counts[i]] = 0;
    }
    for (size_t i = 0; i < COUNT_OF(times); i++)
        unknown[times[i]] = unknown[times[i]] ? unknown[times[i]] : of_times;
}

void comparison_add(struct comparison *comparison, enum diff_side side,
                    const struct profile *profile)
{
    add_totals(comparison, side, profile);
    add_items(comparison, side, profile);
    add_method(&comparison->methods[side], profile);
}

void comparison_add_job(struct comparison *comparison, enum diff_side side, const struct job *job)
{
    comparison->total[side][M_FINDINGS] += job->verdict.findings.count;
}

void comparison_finish(struct comparison *comparison)
{
    for (int side = BEFORE; side <= AFTER; side++) {
        const char **unknown = comparison->unknown[side];

        if (!comparison->total[side][M_STEP_NS] && !unknown[M_STEP_NS])
            unknown[M_STEP_NS] = unknown[M_STEP_IDLE_NS] = NO_LOOP;
        for (int i = M_BOUND_SHARE; i <= M_JOULES; i++)
            if (!comparison->total[side][i])
                unknown[i] = "was not measured";
    }
    note_unlike(comparison, BEFORE, comparison->methods[BEFORE], comparison->methods[AFTER]);
    note_unlike(comparison, AFTER, comparison->methods[AFTER], comparison->methods[BEFORE]);
    VEC_EACH(family, comparison->families)
        match(comparison, *family);
}
