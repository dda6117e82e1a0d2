#include "report/views/kernel_hints.h"

#include "report/analyses/gpu_times.h"
#include "report/code/launch_shape.h"
#include "report/rules/doubts.h"
#include "report/rules/kernel_savings.h"
#include "report/symbols/names.h"
#include "report/tables/slow_lines.h"

#include <stdlib.h>

enum {
    MOST_HINTS = 2,
    LEADING_PERCENT = 15,
    LONGEST_NAME = 40,
    MOST_HOT_LINES = 3,
    HOT_PERCENT = 5
};

/* Of a unit's peak. Below this, a kernel may still gain much without doing less. */
#define SETTLED_SHARE 0.7

/* Of a kernel's time. From this, starting its blocks is what holds it up. */
#define STARTING_SHARE 0.85

#define SAY(...) arena_format(arena, __VA_ARGS__)

/* A finding about a flag names one kernel, and covers all that were built with it. */
static bool is_explained(const struct profile *profile, const struct kernel *kernel)
{
    const struct code_facts *facts = kernel_code_of(&profile->model.code, kernel);

    VEC_EACH(finding, profile->verdict.findings) {
        if (finding->kernel == kernel ||
            (finding->id == debug_build_rule_id && (facts->is_debug || facts->is_unscheduled)))
            return true;
        VEC_EACH(other, finding->other_kernels)
            if (other->kernel == kernel)
                return true;
    }
    return false;
}

static bool has_findings(const struct verdict *verdict)
{
    return verdict->findings.count && !verdict->findings.at[0].is_footnote;
}

static int by_share(const void *left, const void *right)
{
    const struct hot_line *a = left, *b = right;

    return a->share != b->share ? (a->share < b->share) - (a->share > b->share)
                                : strcmp(a->place, b->place);
}

/* Without the kernel's code, a stall can only be shown where it happened. */
static void add_stalled_lines(struct arena *arena, const struct model *model,
                              const struct kernel *kernel, struct kernel_hint *hint)
{
    const struct kernel_stalls *stalled = SIDE_READ(model->stalls.by_kernel, kernel->index);

    VEC_EACH(each, stalled->places) {
        const struct tally *place = *each;
        const struct frame *frame = frames_users(&place->stack->frames, 0);

        if (place->samples > scaled(stalled->samples, HOT_PERCENT, 100))
            VEC_PUSH(arena, hint->lines,
                     (struct hot_line){ratio(place->samples, stalled->samples),
                                       frame ? frame_label(arena, frame) : place->name,
                                       stalls_explain(place->reason), frame});
    }
    if (hint->lines.count)
        qsort(hint->lines.at, hint->lines.count, sizeof *hint->lines.at, by_share);
    hint->lines.count = smaller(hint->lines.count, MOST_HOT_LINES);
}

static void add_hot_lines(struct arena *arena, const struct model *model,
                          const struct kernel *kernel, struct kernel_hint *hint)
{
    struct slow_line lines[MOST_HOT_LINES];
    size_t count = slow_lines_of(arena, model, kernel, lines, MOST_HOT_LINES);

    for (const struct slow_line *line = lines; line < lines + count; line++)
        VEC_PUSH(arena, hint->lines,
                 (struct hot_line){line->share, line->place, line->words, line->frame});
    if (!count)
        add_stalled_lines(arena, model, kernel, hint);
}

static bool is_to_be_left(const struct judgement *judgement)
{
    return judgement_is_own(judgement) && judgement_share(judgement) >= SETTLED_SHARE;
}

static bool waits_for_blocks(const struct model *model, const struct kernel *kernel)
{
    return kernel_savings_starting_share(model, kernel) >= STARTING_SHARE &&
           kernel_savings_is_users(model, kernel, NULL) &&
           !is_to_be_left(bounds_of(&model->bounds, kernel));
}

/* No line inside it is to blame then. */
static const char *starting_words(struct arena *arena, const struct model *model,
                                  const struct kernel *kernel, const char *name)
{
    const char *threads = slow_lines_threads(arena, model, kernel);

    return SAY("%s is held up by the pace at which the GPU starts its %s blocks%s. Launch fewer: "
               "make them larger, or give each thread more work.",
               name,
               COUNT(shape_blocks(kernel_times_of(&model->kernels, kernel)->main_shape->record)),
               threads ? SAY(", and %s", threads) : "");
}

/* What is known of the kernel itself, as a sentence, or "". */
static const char *standing_of(struct arena *arena, const struct model *model,
                               const struct kernel *kernel, const char *name)
{
    const struct judgement *judgement = bounds_of(&model->bounds, kernel);
    const char *suspicion = doubts_of_kernel(model, kernel);
    const char *unit = bounds_gauge_words(judgement->busiest);
    struct figure share = figure_share(judgement_share(judgement));

    if (!judgement_is_own(judgement))
        return suspicion ? SAY("%s %s.", name, suspicion) : "";
    if (!judgement_is_near_limit(judgement))
        return SAY("%s is below every limit%s%s, so there may be room.", name,
                   judgement_share(judgement) >= 0.1 ? SAY(" (%s at %s)", unit, share.text) : "",
                   suspicion ? SAY(" and %s", suspicion) : "");

    bool is_memory = judgement->bound == BOUND_MEMORY;
    const char *speed =
        SAY("%s runs at %s of the %s%s speed", name, share.text, unit, is_memory ? "'s" : "'");

    if (suspicion)
        return SAY("%s, but it %s.", speed, suspicion);
    if (!is_to_be_left(judgement))
        return SAY("%s, its nearest limit, so there may be some room.", speed);
    return SAY("%s: leave it, unless it can %s.", speed,
               is_memory ? "move less data" : "compute less");
}

static const char *joined(struct arena *arena, const char *first, const char *second)
{
    return SAY("%s%s%s", first, *first ? " " : "", second);
}

static struct kernel_hint hint_of(struct arena *arena, const struct profile *profile,
                                  const struct kernel *kernel)
{
    const struct model *model = &profile->model;
    const char *name = names_fit(arena, kernel->short_name, LONGEST_NAME);
    const char *standing = standing_of(arena, model, kernel, name);
    struct kernel_hint hint = {standing, kernel};
    const struct judgement *judgement = bounds_of(&model->bounds, kernel);

    if (waits_for_blocks(model, kernel))
        return (struct kernel_hint){starting_words(arena, model, kernel, name), kernel};
    add_hot_lines(arena, model, kernel, &hint);

    /* A kernel that is to be left alone needs few words. */
    if (is_to_be_left(judgement))
        hint.lines.count = smaller(hint.lines.count, 1);
    if (hint.lines.count) {
        const char *lines = hint.lines.count > 1 ? "hottest lines" : "hottest line";
        const char *threads = slow_lines_threads(arena, model, kernel);

        if (threads)
            standing = joined(arena, standing, SAY("In %s, %s.", *standing ? "it" : name, threads));
        hint.words = joined(arena, standing,
                            *standing ? SAY("Its %s:", lines) : SAY("The %s of %s:", lines, name));
        return hint;
    }

    bool is_settled = judgement_is_near_limit(judgement) && !doubts_of_kernel(model, kernel);

    /* With no finding, the line that stands for them gives the command. */
    if (is_settled || model->replay->header.identity.level >= 3 ||
        !kernel_savings_is_users(model, kernel, NULL) || !has_findings(&profile->verdict))
        return hint;
    hint.words =
        joined(arena, standing,
               *standing ? "--level 3 names the line."
                         : SAY("--level 3 shows why %s takes its time, line by line.", name));
    return hint;
}

static uint64_t longest_ns(const struct gpu_times *times)
{
    uint64_t ns = 0;

    VEC_EACH(time, times->list)
        VEC_EACH(each, time->kernels)
            ns = larger(ns, each->ns);
    return ns;
}

struct kernel_hints kernel_hints_of(struct arena *arena, const struct profile *profile)
{
    const struct model *model = &profile->model;
    struct gpu_times times = gpu_times_of(arena, model);
    uint64_t whole = model->step_account.ns ? model->step_account.ns : model_active_ns(model);
    uint64_t least = scaled(whole, LEADING_PERCENT, 100);
    VEC(struct judged_kernel) leaders = {0};
    struct kernel_hints hints = {0};

    /* A GPU that mostly waits is not where the time goes, unless the user asked about its kernels.
     */
    if (model->stalls.samples)
        least = smaller(scaled(times.ns, LEADING_PERCENT, 100), scaled(longest_ns(&times), 3, 4));
    else if (times.ns < whole / 2)
        return hints;
    VEC_EACH(time, times.list)
        VEC_EACH(each, time->kernels)
            if (each->ns > least && !is_explained(profile, each->kernel) &&
                !kernel_times_of(&model->kernels, each->kernel)->is_graph)
                VEC_PUSH(arena, leaders, *each);
    if (leaders.count)
        qsort(leaders.at, leaders.count, sizeof *leaders.at, bounds_by_kernel_time);
    for (size_t i = 0; i < leaders.count && hints.list.count < MOST_HINTS; i++) {
        struct kernel_hint hint = hint_of(arena, profile, leaders.at[i].kernel);

        if (*hint.words)
            VEC_PUSH(arena, hints.list, hint);
    }
    return hints;
}
