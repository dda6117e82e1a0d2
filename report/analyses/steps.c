#include "report/analyses/steps.h"

#include "common/trace/numbered.h"
#include "report/analyses/products.h"
#include "report/util/hashing.h"

#include <stdlib.h>

enum { SAMPLED_LAPS = 255, FEWEST_STEPS = 5 };
enum lap_figure { DURATION, LAUNCHES, BLEND };

/*
 * What a loop must hold most of. Where set-up has a few long kernels, a loop of short ones may
 * still have most of the launches, and fill most of the time in which the GPU is in use.
 */
enum majority { OF_KERNEL_TIME, OF_LAUNCHES_AND_TIME, MAJORITIES };

/* The share of a marker's launches that its usual laps must hold, and the margin that is a tie. */
#define LEAST_REGULARITY 0.7
#define TIE 0.1

static struct lap_history *history_of(struct marker *marker, struct arena *arena)
{
    if (!marker->history) {
        marker->history = ARENA_NEW(arena, struct lap_history);
        marker->history->width_ns = NS_PER_US;
    }
    return marker->history;
}

/* For a lap that begins at this time, which is never before the last one did. */
static void find_part(struct marker *marker, struct lap_history *history, uint64_t time)
{
    for (; time / HISTORY_PARTS >= history->width_ns; history->width_ns *= 2) {
        for (size_t i = 1; i < HISTORY_PARTS; i++) {
            lap_sum_add(&history->parts[i / 2], history->parts[i]);
            history->parts[i] = (struct lap_sum){0};
        }
    }
    marker->part = &history->parts[time / history->width_ns];
    marker->part_end = time - time % history->width_ns + history->width_ns;
}

static void mark(struct steps *steps, struct marker *marker, const struct lap *now)
{
    const struct lap *latest = &marker->latest;
    struct lap lap = {latest->start,
                      since(latest->start, now->start),
                      now->launches - latest->launches,
                      latest->busy_before,
                      now->blend - latest->blend,
                      now->work_ns - latest->work_ns,
                      now->delay_ns - latest->delay_ns,
                      now->operations - latest->operations};

    marker->latest = *now;
    marker->latest.start = lap.start + lap.ns;
    if (!marker->count++) {
        marker->first = marker->latest;
        return;
    }
    if (lap.start >= marker->part_end)
        find_part(marker, history_of(marker, &steps->working), lap.start);
    lap_sum_add(marker->part,
                (struct lap_sum){1, lap.ns, since(lap.busy_before, now->busy_before)});
    if (marker->opening.count < FIRST_LAPS)
        VEC_PUSH(&steps->working, marker->opening, lap);
    if (marker->sample.count < SAMPLED_LAPS) {
        VEC_PUSH(&steps->working, marker->sample, lap);
        return;
    }
    steps->random = steps->random * UINT64_C(6364136223846793005) + 1;

    uint64_t place = scaled(marker->count - 1, steps->random >> 32, UINT64_C(1) << 32);

    if (place < SAMPLED_LAPS)
        marker->sample.at[place] = lap;
}

/* A replay that began before the names grew many has seen the first ones apart. */
static void take_over(struct steps *steps, struct replay *replay, const struct scope *folded)
{
    char pattern[NUMBERED_PATTERN_SIZE];

    for (size_t i = 0; strchr(folded->name, '#') && i < folded->index; i++) {
        const struct scope *scope = replay->scopes.list.at[i];
        const struct marker *earlier = SIDE_READ(steps->by_scope, i);

        if (earlier->count == 1 && scope->parent == folded->parent &&
            numbered_pattern(scope->name, pattern) && strcmp(pattern, folded->name) == 0)
            mark(steps, steps->by_scope.at[folded->index], &earlier->first);
    }
}

/* A graph is launched whole, so no step ends inside it. */
static bool is_new_launch(const struct record_kernel *kernel, uint64_t *last_launch)
{
    bool is_new = !(kernel->flags & WORK_IN_GRAPH) || *last_launch != kernel->correlation;

    *last_launch = kernel->correlation;
    return is_new;
}

static HOT void observe(void *state, struct replay *replay, const struct event *event)
{
    const struct record_range *range = &event->record->range;
    struct steps *steps = state;
    struct marker *marker = NULL;

    if (event->counts && event->type == RECORD_KERNEL) {
        size_t index = event->work.shape->kernel->index;

        if (!steps->first_kernel_ns)
            steps->first_kernel_ns = event->work.start;
        if (event->work.stack && replay_stack(replay, event->work.stack)->line->location.is_trial)
            return;
        if (!steps->work_ns)
            steps->first_work_ns = event->work.start;
        steps->work_ns += event->work.duration;
        steps->operations += products_begun_by(&replay->catalog, event);
        steps->blend += XXH3_64bits(&index, sizeof index);
        marker = SIDE_ENTRY(&steps->working, steps->by_kernel, index);
        marker->name = event->work.shape->kernel->short_name;
        if (!is_new_launch(&event->record->kernel, &marker->correlation))
            return;
    } else if (event->counts && !range->is_end) {
        const struct scope *scope = scopes_find(&replay->scopes, range->scope);

        if (!scope || scope->is_compilers)
            return;
        marker = SIDE_ENTRY(&steps->working, steps->by_scope, scope->index);
        marker->name = scope->label;
        if (!marker->count)
            take_over(steps, replay, scope);
    }
    if (marker)
        mark(steps, marker,
             &(struct lap){event->record->time, 0, steps->kernels->launches,
                           timeline_busy_by(&replay->timelines.any, event->record->time),
                           steps->blend, steps->work_ns, steps->idle->delay_ns, steps->operations});
}

static uint64_t median(const struct marker *marker, enum lap_figure figure, uint64_t from)
{
    uint64_t values[SAMPLED_LAPS];
    size_t count = 0;

    VEC_EACH(lap, marker->sample)
        if (lap->start >= from)
            values[count++] = figure == LAUNCHES ? lap->launches
                              : figure == BLEND  ? lap->blend
                                                 : lap->ns;
    qsort(values, count, sizeof *values, ascending);
    return count ? values[(count - 1) / 2] : 0;
}

static bool is_near(uint64_t count, uint64_t usual)
{
    return since(usual, count) + since(count, usual) <= usual / 8;
}

/* A kernel in a model's layers comes back often, but its usual laps leave out the rest of the step.
 */
static double regularity(const struct marker *marker)
{
    uint64_t usual = median(marker, LAUNCHES, 0), held = 0, all = 0;

    VEC_EACH(lap, marker->sample) {
        all += lap->launches;
        held += is_near(lap->launches, usual) ? lap->launches : 0;
    }
    return ratio(held, all);
}

static uint64_t reach(const struct marker *marker)
{
    return marker && marker->count >= FEWEST_STEPS
               ? marker->latest.launches - marker->first.launches
               : 0;
}

/* A kernel that each step launches twice may cut it into halves of one length, but not alike. */
static bool has_like_laps(const struct marker *marker)
{
    uint64_t usual = median(marker, BLEND, 0), alike = 0;

    VEC_EACH(lap, marker->sample)
        alike += lap->blend == usual;
    return ratio(alike, marker->sample.count) >= LEAST_REGULARITY;
}

/* What the marker's usual laps hold in all, going by the sample. */
static uint64_t in_usual_laps(const struct marker *marker, enum majority majority)
{
    uint64_t usual = median(marker, LAUNCHES, 0), ns = 0, known = 0;

    VEC_EACH(lap, marker->sample) {
        uint64_t held = majority == OF_KERNEL_TIME ? lap->work_ns : lap->ns;

        known += held > 0;
        ns += is_near(lap->launches, usual) ? held : 0;
    }
    return known ? scaled(ns, marker->count - 1, known) : UINT64_MAX;
}

struct choice {
    struct steps *steps;
    enum majority majority;
    uint64_t whole_ns; /* of which a loop must hold most */
    const struct kernels *kernels;
};

static uint64_t spanned_ns(const struct marker *marker, enum majority majority)
{
    return majority == OF_KERNEL_TIME ? marker->latest.work_ns - marker->first.work_ns
                                      : marker->latest.start - marker->first.start;
}

/* The last step has no lap, since no mark follows it. */
static bool spans_most(const struct choice *choice, const struct marker *marker)
{
    return reach(marker) &&
           (choice->majority == OF_KERNEL_TIME ||
            reach(marker) > choice->steps->kernels->launches / 2) &&
           scaled(spanned_ns(marker, choice->majority), marker->count, marker->count - 1) >
               choice->whole_ns / 2;
}

/* A kernel that set-up launches in a burst, and the loop now and then, is regular only by count. */
static bool is_candidate(const struct choice *choice, const struct marker *marker, double least)
{
    return spans_most(choice, marker) && regularity(marker) >= least &&
           in_usual_laps(marker, choice->majority) >= spanned_ns(marker, choice->majority) / 4;
}

/*
 * The most frequent whose laps are alike. A library may vary its kernels from step to step, so a
 * rhythm that far more kernels share comes first.
 */
static const struct marker *choose_among(struct marker *const *candidates, size_t count)
{
    const struct marker *alike = NULL, *frequent = NULL, *shared = NULL;
    size_t alike_peers = 0, most_peers = 0;

    for (size_t index = 0; index < count; index++) {
        const struct marker *each = candidates[index];
        size_t peers = 0;

        for (size_t i = 0; i < count; i++)
            peers += is_near(candidates[i]->count, each->count);
        if (!frequent || each->count > frequent->count)
            frequent = each;
        if (peers > most_peers) {
            shared = each;
            most_peers = peers;
        }
        if ((!alike || each->count > alike->count) && has_like_laps(each)) {
            alike = each;
            alike_peers = peers;
        }
    }
    if (!alike)
        return frequent;
    return most_peers > 2 * alike_peers && shared->count > alike->count ? shared : alike;
}

/* The candidates are the most regular of those that span most of the work. */
/* A rank that repeats one kernel between its collectives has the steps that the other ranks have.
 */
static const struct marker *with_its_exchange(const struct choice *choice,
                                              const struct marker *chosen)
{
    const struct steps *steps = choice->steps;

    for (size_t i = 0; chosen && median(chosen, LAUNCHES, 0) == 1 && i < steps->by_kernel.count;
         i++)
        if (choice->kernels->list.at[i]->communicates &&
            is_candidate(choice, steps->by_kernel.at[i], LEAST_REGULARITY))
            return steps->by_kernel.at[i];
    return chosen;
}

static const struct marker *choose_kernel(const struct choice *choice)
{
    struct steps *steps = choice->steps;
    VEC(struct marker *) candidates = {0};
    double best = LEAST_REGULARITY;

    VEC_EACH(marker, steps->by_kernel)
        if (is_candidate(choice, *marker, best))
            best = regularity(*marker);
    VEC_EACH(marker, steps->by_kernel)
        if (is_candidate(choice, *marker, best - TIE))
            VEC_PUSH(&steps->working, candidates, *marker);

    const struct marker *chosen =
        with_its_exchange(choice, choose_among(candidates.at, candidates.count));

    /* A kernel that set-up uses too has a few launches more than those of the loop alone. */
    const struct marker *purest = chosen;

    VEC_EACH(marker, steps->by_kernel)
        if (chosen && reach(*marker) && (*marker)->count < purest->count &&
            (*marker)->count > chosen->count / 4 * 3 &&
            is_candidate(choice, *marker, regularity(purest)))
            purest = *marker;
    return purest;
}

/* Parents stand first, so this is the outermost. */
static const struct marker *choose_range(const struct choice *choice, bool has_kernel)
{
    const struct steps *steps = choice->steps;

    for (size_t i = 0; i < steps->by_scope.count; i++) {
        const struct scope_totals *range = SIDE_READ(steps->ranges->by_scope, i);

        /* A library's range may be around one small call that comes now and then. */
        if (has_kernel && range->has_domain && range->launches <= steps->kernels->launches / 2)
            continue;
        if (spans_most(choice, steps->by_scope.at[i]))
            return steps->by_scope.at[i];
    }
    return NULL;
}

static bool is_in_steps(const struct steps *steps, uint64_t time)
{
    return time >= steps->start_ns && time < steps->end_ns;
}

/* The latest launch has no lap, so the sample leaves it out. */
static double share_in_steps(const struct steps *steps, const struct marker *marker)
{
    uint64_t inside = 0;

    VEC_EACH(lap, marker->sample)
        inside += is_in_steps(steps, lap->start);
    return (ratio(inside, marker->sample.count) * (double)(marker->count - 1) +
            is_in_steps(steps, marker->latest.start)) /
           (double)marker->count;
}

static double mean_operations(const struct steps *steps, const struct marker *marker)
{
    double sum = 0, count = 0;

    VEC_EACH(lap, marker->sample) {
        if (is_in_steps(steps, lap->start)) {
            sum += (double)lap->operations;
            count++;
        }
    }
    return count > 0 ? sum / count : 0;
}

static void finish(void *state, struct replay *replay)
{
    struct steps *steps = state;
    const struct marker *marker = NULL, *range = NULL;
    const uint64_t wholes[MAJORITIES] = {
        steps->work_ns, since(steps->first_work_ns, replay->timelines.any.busy_until)};

    for (enum majority majority = 0; majority < MAJORITIES && !marker && !range; majority++) {
        struct choice choice = {steps, majority, wholes[majority], &replay->kernels};

        marker = choose_kernel(&choice);
        range = choose_range(&choice, marker);
    }

    /* A range that holds whole rounds of the kernels' loop is the program's own idea of a step. */
    if (range && (!marker || range->count < marker->count / 2))
        marker = range;
    if (!marker)
        return;

    uint64_t usual = median(marker, DURATION, 0), launches = median(marker, LAUNCHES, 0);
    const struct lap *steady = marker->opening.at;

    while ((steady->ns > usual + usual / 2 ||
            (marker != range && !is_near(steady->launches, launches))) &&
           steady + 1 < marker->opening.at + marker->opening.count)
        steady++;
    steps->warm_up = (uint64_t)(steady - marker->opening.at);
    steps->count = marker->count - steps->warm_up;
    steps->launches = scaled(reach(marker), steps->count, marker->count - 1);
    steps->delay_ns = marker->latest.delay_ns - marker->first.delay_ns;
    steps->kernel_ns = marker->latest.work_ns - marker->first.work_ns;
    for (const struct lap *lap = marker->opening.at; lap < steady; lap++) {
        steps->delay_ns = since(lap->delay_ns, steps->delay_ns);
        steps->kernel_ns = since(lap->work_ns, steps->kernel_ns);
    }
    steps->start_ns = steady->start;
    steps->median_ns = median(marker, DURATION, steady->start);
    steps->end_ns = larger(marker->latest.start, smaller(marker->latest.start + steps->median_ns,
                                                         replay->timelines.any.busy_until));
    steps->whole = (struct lap_sum){steps->count - 1, marker->latest.start - steady->start,
                                    since(steady->busy_before, marker->latest.busy_before)};
    steps->gpu_busy_share = ratio(steps->whole.busy_ns, steps->whole.ns);
    steps->mean_operations = mean_operations(steps, marker);
    steps->marked_by = marker->name;
    for (size_t i = 0; i < steps->by_kernel.count; i++) {
        const struct marker *each = steps->by_kernel.at[i];

        if (each == marker)
            steps->kernel = replay->kernels.list.at[i];
        if (each && each->count)
            *SIDE_ENTRY(&replay->arena, steps->kernel_shares, i) = share_in_steps(steps, each);
    }
    for (size_t i = 0; i < steps->by_scope.count; i++)
        if (steps->by_scope.at[i] == marker)
            steps->scope = replay->scopes.list.at[i];
    steps->history = memcpy(ARENA_NEW(&replay->arena, struct lap_history), marker->history,
                            sizeof *marker->history);
}

static void release(void *state)
{
    struct steps *steps = state;

    steps->by_kernel.count = steps->by_scope.count = 0;
    arena_free(&steps->working);
}

bool steps_begin_with(const struct steps *steps, struct replay *replay, const struct event *event,
                      uint64_t *last_launch)
{
    const struct record *record = event->record;

    if (!steps->count || !event->counts)
        return false;
    if (event->type == RECORD_KERNEL) {
        if (kernels_shape(&replay->kernels, record->kernel.shape)->kernel != steps->kernel ||
            !is_new_launch(&record->kernel, last_launch))
            return false;
    } else if (event->type != RECORD_RANGE || record->range.is_end || !steps->scope ||
               scopes_find(&replay->scopes, record->range.scope) != steps->scope) {
        return false;
    }
    return record->time >= steps->start_ns && record->time <= steps->end_ns;
}

static void carry_lap(struct carry *carry, struct lap *lap)
{
    CARRY(carry, lap, .start = &lap->start, .ns = &lap->ns, .launches = &lap->launches,
          .busy_before = &lap->busy_before, .blend = &lap->blend, .work_ns = &lap->work_ns,
          .delay_ns = &lap->delay_ns, .operations = &lap->operations);
}

static void carry_marker(struct carry *carry, struct marker *marker)
{
    CARRY(carry, marker, .name = &marker->name, .count = &marker->count,
          .correlation = &marker->correlation);
    CARRY_PART(carry, marker.first, carry_lap(carry, &marker->first));
    CARRY_PART(carry, marker.latest, carry_lap(carry, &marker->latest));
    CARRY_VEC(carry, marker.opening, marker->opening, lap)
        carry_lap(carry, lap);
    CARRY_VEC(carry, marker.sample, marker->sample, lap)
        carry_lap(carry, lap);
    if (marker->count < 2)
        return;

    struct lap_history *history = history_of(marker, carry->arena);

    CARRY(carry, marker, .width_ns = &history->width_ns);
    CARRY_ARRAY(carry, marker.history, history->parts, index) {
        struct lap_sum *sum = &history->parts[index];

        CARRY(carry, lap_sum, .laps = &sum->laps, .ns = &sum->ns, .busy_ns = &sum->busy_ns);
    }
    carry_check(carry,
                history->width_ns && marker->opening.count && marker->sample.count <= SAMPLED_LAPS);
}

static void carry_state(struct carry *carry, void *state, struct replay *replay)
{
    struct steps *steps = state;

    CARRY(carry, steps, .random = &steps->random, .blend = &steps->blend,
          .work_ns = &steps->work_ns, .first_work_ns = &steps->first_work_ns,
          .operations = &steps->operations, .first_kernel_ns = &steps->first_kernel_ns);
    CARRY_TABLE(carry, steps.by_kernel, steps->by_kernel, marker)
        carry_marker(carry, marker);
    CARRY_TABLE(carry, steps.by_scope, steps->by_scope, marker)
        carry_marker(carry, marker);
    carry_check(carry, steps->by_kernel.count <= replay->kernels.list.count &&
                           steps->by_scope.count <= replay->scopes.list.count);
}

const struct analysis steps_analysis = {ON(RECORD_KERNEL) | ON(RECORD_RANGE),
                                        observe,
                                        .finish = finish,
                                        .release = release,
                                        .name = "steps",
                                        .carry = carry_state};
