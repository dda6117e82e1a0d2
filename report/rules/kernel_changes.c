#include "report/rules/kernel_changes.h"

#include "report/rules/kernel_savings.h"
#include "report/rules/kernel_stacks.h"
#include "report/symbols/names.h"

#include <inttypes.h>
#include <math.h>

enum { PERCENT = 5, MOST_OTHER_LINES = 3 };

#define MOST_EXCESS 1.15
#define BUSY_BANKS 0.8
#define MOSTLY_ELSEWHERE 0.4

double kernel_changes_banks_gain(const struct model *model, const struct kernel_change *change)
{
    double before = kernel_limits_of(model, change->blame, NULL).banks;
    double after = kernel_limits_of(model, change->blame, change->at).banks;

    return (before - after) / fmax(before, 1) * pow(fmin(before / BUSY_BANKS, 1), 2);
}

static bool waits_for_pages(const struct model *model)
{
    uint64_t ns = 0;

    VEC_EACH(used, model->memory.sites)
        ns += SIDE_READ(model->unified.by_site, (*used)->site->index)->gpu_stall_ns;
    return ratio(ns, model->kernels.ns) >= MOSTLY_ELSEWHERE;
}

/* A debug build or local memory hides every other cost, and has a rule of its own. */
static bool can_be_priced(const struct model *model, const struct kernel_blame *blame)
{
    double in_local = 0;

    VEC_EACH(line, blame->lines)
        in_local += (*line)->by_expense[EXPENSE_LOCAL];
    return blame->issue_share > 0 && blame->warp_rate > 0 && blame->resident_warps > 0 &&
           blame->device->bandwidth && in_local < MOSTLY_ELSEWHERE &&
           !kernel_code_of(&model->code, blame->kernel)->is_debug;
}

/* The most wasteful line that is not among the first `count`, or NULL. */
static const struct blamed_line *next_line(const struct kernel_change *change, const double *waste,
                                           const struct blamed_line *const *named, size_t count)
{
    const struct blamed_line *worst = NULL;

    VEC_EACH(line, change->blame->lines) {
        bool is_named = false;

        for (size_t i = 0; i < count; i++)
            is_named |= named[i] == *line;
        if (!is_named && waste[(*line)->hottest] > (worst ? waste[worst->hottest] : 0))
            worst = *line;
    }
    return worst;
}

/* Sets `worst`, and returns the other lines that hold a good part of the waste, as a clause. */
static const char *rank_lines(const struct model *model, struct kernel_change *change)
{
    enum { SMALLEST_PART = 5 };
    const struct kernel_blame *blame = change->blame;
    double *waste = arena_alloc(change->scratch, blame->function->count * sizeof *waste), most = 0;
    const struct blamed_line *named[MOST_OTHER_LINES + 1];
    const char *others = "";

    /* A line's hottest instruction stands for it. */
    for (uint32_t i = 0; i < blame->function->count; i++)
        waste[blame->instructions[i].line->hottest] += change->at[i].waste;
    named[0] = next_line(change, waste, named, 0);
    for (uint32_t i = 0; i < blame->function->count; i++) {
        if (blame->instructions[i].line == named[0] && change->at[i].waste > most) {
            most = change->at[i].waste;
            change->worst = i;
        }
    }
    for (size_t count = 1; named[0] && count <= MOST_OTHER_LINES; count++) {
        const struct blamed_line *line = named[count] = next_line(change, waste, named, count);

        if (!line || !line->frame ||
            waste[line->hottest] < waste[named[0]->hottest] / SMALLEST_PART)
            break;
        others = SAY("%s%s %s:%" PRIu32, others, count == 1 ? "; also at" : ",",
                     names_basename(line->frame->file), line->frame->line);
    }
    return others;
}

static double gain_of(const struct model *model, const struct kernel_change *change,
                      double explained)
{
    struct kernel_limits before = kernel_limits_of(model, change->blame, NULL);
    struct kernel_limits after = kernel_limits_of(model, change->blame, change->at);

    /* A unit that seems more than full shows that all rates came out a little high. */
    double excess =
        fmin(fmax(fmax(before.issue, fmax(before.banks, before.special)), 1), MOST_EXCESS);

    return fmin(explained, 1 - fmax(kernel_limits_time(&after) / excess,
                                    kernel_savings_starting_share(model, change->blame->kernel)));
}

/* Other blocks have other patterns of access, which no walk has seen. */
static double share_in_main_block(const struct model *model, const struct kernel_blame *blame)
{
    const struct kernel_time *time = kernel_times_of(&model->kernels, blame->kernel);
    uint64_t ns = 0;

    VEC_EACH(shape, time->shapes)
        if (memcmp((*shape)->record->block, blame->shape->block, sizeof blame->shape->block) == 0)
            ns += (*shape)->ns;
    return ratio(ns, time->ns);
}

static void judge(struct verdict *verdict, const struct model *model,
                  const struct kernel_rule *rule, struct arena *scratch,
                  const struct kernel_blame *blame)
{
    struct kernel_change change = {
        blame, scratch, arena_alloc(scratch, blame->function->count * sizeof *change.at)};
    double explained = rule->propose(model, &change);
    double gain = explained >= rule->least_gain ? gain_of(model, &change, explained) : 0;

    if (gain < rule->least_gain)
        return;

    const char *others = rank_lines(model, &change);
    const struct blamed_line *line = blame->instructions[change.worst].line;

    if (!kernel_savings_is_users(model, blame->kernel, line->frame))
        return;

    struct finding finding = rule->describe(model, &change);
    const struct frame *caller = frames_users(&line->frames, 1);

    finding.kernel = blame->kernel;
    finding.stack = kernel_line_stack(model, blame->kernel, &line->frames);
    finding.count = kernel_times_of(&model->kernels, blame->kernel)->launches;
    finding.has_saving = true;
    finding.saving_ns =
        kernel_savings_ns(model, blame->kernel, 1 - gain * share_in_main_block(model, blame));
    finding.least_ns = rule_least_gpu_saving(model, PERCENT);
    finding.evidence =
        line->frame
            ? SAY("%s, in %s%s%s", finding.evidence, finding.stack->line->label,
                  caller ? SAY(", called from %s", frame_label(&model->replay->arena, caller)) : "",
                  others)
            : SAY("%s, launched in %s; -lineinfo would give the line", finding.evidence,
                  finding.stack->line->label);
    verdict_add(verdict, finding);
}

void kernel_changes_apply(struct verdict *verdict, const struct model *model,
                          const struct kernel_rule *rule)
{
    if (waits_for_pages(model))
        return;
    VEC_EACH(blame, model->blame.kernels) {
        struct arena scratch = {0};

        if (can_be_priced(model, *blame))
            judge(verdict, model, rule, &scratch, *blame);
        arena_free(&scratch);
    }
}
