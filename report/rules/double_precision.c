#include "report/code/doubles.h"
#include "report/rules/kernel_changes.h"

#include <math.h>

/* Some of the arithmetic comes back as floats. Less of a library function does: it gets shorter. */
#define PLAIN_REMOVED 0.5
#define LIBRARY_REMOVED 0.75

/* Operations on doubles for each conversion. `pow` has most, and its own conversions count. */
enum { IN_PLAIN_CODE = 3, IN_LONGEST_FUNCTION = 100 };

struct double_work {
    double arithmetic, conversions, sums; /* for each cycle of a multiprocessor */
};

static bool converts(const struct sass_instruction *instruction)
{
    return instruction->kind == SASS_WIDEN || instruction->kind == SASS_NARROW;
}

static struct double_work work_of(const struct kernel_blame *blame, const enum double_mark *marks)
{
    struct double_work work = {0};

    for (uint32_t i = 0; i < blame->function->count; i++) {
        const struct sass_instruction *instruction = &blame->function->instructions[i];

        if (marks[i] == MARK_SUM)
            work.sums += blame->instructions[i].rate;
        else if (instruction->kind == SASS_FP64)
            work.arithmetic += blame->instructions[i].rate;
        else if (converts(instruction))
            work.conversions += blame->instructions[i].rate;
    }
    return work;
}

static bool has_double_data(const struct kernel_blame *blame, const enum double_mark *marks)
{
    for (uint32_t i = 0; i < blame->function->count; i++)
        if (marks[i] == MARK_DATA &&
            (blame->instructions[i].rate > 0 || blame->walks.instructions[i].visits))
            return true;
    return false;
}

/*
 * A double's constant takes two moves, where a float's is part of the instruction. For some GPUs
 * the compiler also pads slow instructions with no-ops.
 */
static bool serves_doubles(const struct kernel_blame *blame, uint32_t index)
{
    const char *name = blame->function->instructions[index].name;
    const struct blamed_line *line = blame->instructions[index].line;

    return name && (strcmp(name, "UMOV") == 0 || strcmp(name, "NOP") == 0) &&
           (!line->frame || line->by_expense[EXPENSE_DOUBLES] > 0);
}

static double propose(const struct model *model, struct kernel_change *change)
{
    const struct kernel_blame *blame = change->blame;
    enum double_mark *marks = arena_alloc(change->scratch, blame->function->count * sizeof *marks);
    double blamed = 0, issued = 0;

    (void)model;
    doubles_mark(blame->function, marks);

    struct double_work work = work_of(blame, marks);
    double needless = work.arithmetic + work.conversions;

    if (!(work.conversions > 0) || work.arithmetic > IN_LONGEST_FUNCTION * work.conversions ||
        has_double_data(blame, marks))
        return 0;
    for (uint32_t i = 0; i < blame->function->count; i++) {
        const struct sass_instruction *instruction = &blame->function->instructions[i];
        struct instruction_change *at = &change->at[i];

        if (marks[i] == MARK_SUM)
            continue;
        if (instruction->kind == SASS_FP64)
            at->removed = work.arithmetic > IN_PLAIN_CODE * work.conversions ? LIBRARY_REMOVED
                                                                             : PLAIN_REMOVED;
        else if (converts(instruction) || marks[i] == MARK_TABLE)
            at->removed = 1;
        else if (serves_doubles(blame, i))
            at->removed = needless / (needless + work.sums);
        at->waste = at->removed * blame->instructions[i].share;
        blamed += at->waste;
        issued += at->removed * blame->instructions[i].rate / BLAME_SCHEDULERS;
    }
    return fmax(blamed, issued);
}

static struct finding describe(const struct model *model, const struct kernel_change *change)
{
    double share = 0;

    VEC_EACH(line, change->blame->lines)
        share += (*line)->by_expense[EXPENSE_DOUBLES];
    return (struct finding){
        .title = SAY("%s computes in doubles, but its data are floats",
                     change->blame->kernel->short_name),
        .evidence =
            SAY("doubles and conversions take %s of its warps' time", figure_share(share).text),
        .advice = "Write literals with an f (0.5f), keep variables float, and call float functions "
                  "(powf, sqrtf). Results then round more coarsely, so keep any double that a long "
                  "sum needs.",
    };
}

static void apply(struct verdict *verdict, const struct model *model, const void *tally)
{
    (void)tally;
    kernel_changes_apply(verdict, model,
                         &(struct kernel_rule){propose, describe, USUAL_LEAST_GAIN});
}

const struct rule double_precision_rule = {apply};
