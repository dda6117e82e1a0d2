#include "report/tables/slow_lines.h"

#include "report/code/launch_shape.h"
#include "report/rules/kernel_stacks.h"
#include "report/symbols/names.h"
#include "report/tables/table.h"

#include <inttypes.h>

enum { SHOWN_PER_KERNEL = 3, FEW_LANES = 24 };

#define LEAST_SHOWN 0.05
#define MANY_ATOMICS 0.25
#define MANY_IDLE 0.25

static const struct {
    const char *key, *words;
} expenses[EXPENSES] = {
    [EXPENSE_OTHER] = {"other", "asleep, or held up for other reasons"},
    [EXPENSE_LOADS] = {"loads", "waiting for loads"},
    [EXPENSE_STORES] = {"stores", "waiting for stores"},
    [EXPENSE_ATOMICS] = {"atomics", "waiting for atomics"},
    [EXPENSE_SHARED] = {"shared", "waiting for shared memory"},
    [EXPENSE_LOCAL] = {"local", "waiting for local arrays or spilled registers"},
    [EXPENSE_CONSTANTS] = {"constants", "waiting for constant memory"},
    [EXPENSE_TEXTURES] = {"textures", "waiting for textures"},
    [EXPENSE_BARRIER] = {"barrier", "waiting at a barrier for slower warps"},
    [EXPENSE_FENCE] = {"fence", "waiting at a memory fence"},
    [EXPENSE_SHUFFLES] = {"shuffles", "passing values within a warp"},
    [EXPENSE_DOUBLES] = {"doubles", "arithmetic on doubles"},
    [EXPENSE_SPECIAL] = {"special", "divisions, roots, exponentials or conversions"},
    [EXPENSE_TENSOR] = {"tensor", "work on tensor cores"},
    [EXPENSE_ARITHMETIC] = {"arithmetic", "arithmetic"},
    [EXPENSE_CHAINS] = {"chains", "arithmetic in which each step waits for the last"},
    [EXPENSE_BRANCHES] = {"branches", "branches"},
    [EXPENSE_FETCHING] = {"fetching", "fetching instructions"},
};

static enum expense main_expense(const struct blamed_line *line)
{
    enum expense most = EXPENSE_OTHER;

    for (enum expense each = EXPENSE_OTHER; each < EXPENSES; each++)
        most = line->by_expense[each] > line->by_expense[most] ? each : most;
    return most;
}

/* Nothing waits for a store or most atomics, but a backlog of them holds up every other access. */
static const char *backlog_words(struct arena *arena, const struct kernel_blame *blame)
{
    double loaded = 0, stored = 0, in_atomics = 0;
    uint64_t stride = 0;

    VEC_EACH(line, blame->lines)
        in_atomics += (*line)->by_expense[EXPENSE_ATOMICS];
    if (in_atomics >= MANY_ATOMICS)
        return " but queue behind atomics";
    for (uint32_t i = 0; i < blame->function->count; i++) {
        const struct requests *requests = &blame->walks.instructions[i].requests;
        double sectors = blame->instructions[i].rate * ratio(requests->sectors, requests->count);

        if (blame->function->instructions[i].kind != SASS_STORE) {
            loaded += sectors;
        } else if (requests_are_scattered(requests) && !requests_come_in_runs(requests)) {
            stored += sectors;
            stride = requests->stride;
        }
    }
    return stored > loaded ? arena_format(arena, " but queue behind stores %s apart", BYTES(stride))
                           : "";
}

/* The line's hottest instruction of all may be the arithmetic of an index. */
static uint32_t costliest_access(const struct kernel_blame *blame, const struct blamed_line *line)
{
    uint32_t costliest = line->hottest;
    double most = 0;

    for (uint32_t i = 0; i < blame->function->count; i++) {
        const struct requests *requests = &blame->walks.instructions[i].requests;
        const struct blamed_instruction *blamed = &blame->instructions[i];

        if (blamed->line == line && requests->count + requests->unknown && blamed->share > most) {
            most = blamed->share;
            costliest = i;
        }
    }
    return costliest;
}

/* What the walks saw of the line's costliest access. */
static const char *pattern_words(struct arena *arena, const struct kernel_blame *blame,
                                 const struct blamed_line *line)
{
    uint32_t index = costliest_access(blame, line);
    const struct requests *requests = &blame->walks.instructions[index].requests;
    enum sass_space space = blame->function->instructions[index].space;

    if (space != SPACE_GLOBAL && space != SPACE_SHARED)
        return "";
    if (!requests_are_known(requests))
        return requests->unknown ? ", at addresses that vary with data" : "";
    if (space == SPACE_SHARED)
        return requests->passes >= 2 * requests->least_passes
                   ? arena_format(arena, ", with %.0f-way bank conflicts",
                                  ratio(requests->passes, requests->least_passes))
                   : "";
    if (!requests_are_scattered(requests))
        return arena_format(arena, ", which are coalesced%s", backlog_words(arena, blame));
    return requests_come_in_runs(requests)
               ? arena_format(arena, ", in runs of only %s", BYTES(requests->run))
               : arena_format(arena, ", %s apart from thread to thread", BYTES(requests->stride));
}

static const char *words_of(struct arena *arena, const struct kernel_blame *blame,
                            const struct blamed_line *line)
{
    enum expense expense = main_expense(line);
    bool is_access =
        expense == EXPENSE_LOADS || expense == EXPENSE_STORES || expense == EXPENSE_SHARED;
    bool diverges = line->rate > 0 && line->lane_rate < FEW_LANES * line->rate;

    return arena_format(
        arena, "%s%s%s", expenses[expense].words,
        is_access ? pattern_words(arena, blame, line) : "",
        diverges ? arena_format(arena, "; %.0f of 32 threads", line->lane_rate / line->rate) : "");
}

static const char *place_of(struct arena *arena, const struct frame *frame, uint64_t index)
{
    return frame ? arena_format(arena, "%s:%" PRIu32, names_basename(frame->file), frame->line)
                 : arena_format(arena, "+0x%" PRIx64, index * SASS_SIZE);
}

struct slow_line slow_lines_describe(struct arena *arena, const struct model *model,
                                     const struct kernel_blame *blame,
                                     const struct blamed_line *line)
{
    return (struct slow_line){place_of(arena, line->frame, line->hottest), line->frame,
                              kernel_line_stack(model, blame->kernel, &line->frames), line->share,
                              words_of(arena, blame, line)};
}

size_t slow_lines_of(struct arena *arena, const struct model *model, const struct kernel *kernel,
                     struct slow_line *lines, size_t most)
{
    const struct kernel_blame *blame = blame_of(&model->blame, kernel);
    size_t count = 0;

    for (; blame && count < smaller(most, blame->lines.count); count++) {
        if (count && blame->lines.at[count]->share < LEAST_SHOWN)
            break;
        lines[count] = slow_lines_describe(arena, model, blame, blame->lines.at[count]);
    }
    return count;
}

const char *slow_lines_threads(struct arena *arena, const struct model *model,
                               const struct kernel *kernel)
{
    const struct kernel_blame *blame = blame_of(&model->blame, kernel);

    if (!blame)
        return NULL;

    uint64_t threads = shape_block_threads(blame->shape);
    double lanes = blame_active_lanes(blame);

    if (threads < FEW_LANES)
        return arena_format(arena, "a block fills only %s of a warp's 32 threads", COUNT(threads));
    if (blame->walks.threads && blame->walks.idle_threads == blame->walks.threads)
        return "nearly all threads exit before they do any work, so the grid may be too large";
    if (ratio(blame->walks.idle_threads, blame->walks.threads) >= MANY_IDLE)
        return arena_format(arena, "about %s of the threads exit before they do any work",
                            SHARE(blame->walks.idle_threads, blame->walks.threads));
    if (lanes > 0 && lanes < FEW_LANES)
        return arena_format(arena, "only %.0f of a warp's 32 threads run the average instruction",
                            lanes);
    return NULL;
}

void table_slow_lines(struct table *table, const struct model *model)
{
    TABLE_COLUMNS(table, {"kernel", "Lines that kernels wait for"}, {"place", "line"}, {"file"},
                  {"line", NULL, AS_ID}, {"share", "share", AS_SHARE}, {"expense"},
                  {"meaning", "spent on"}, {"active_threads", NULL, AS_REAL},
                  {"stack", NULL, AS_STACK});
    table->is_measured = replay_measured(model->replay, MEASURED_SAMPLES);
    table->is_incomplete = model->stalls.has_overflowed;
    table->is_estimated = true;
    VEC_EACH(blame, model->blame.kernels) {
        for (size_t i = 0; i < (*blame)->lines.count; i++) {
            const struct blamed_line *line = (*blame)->lines.at[i];

            if (line->share < LEAST_LISTED_SHARE)
                break;

            struct slow_line slow = slow_lines_describe(table->arena, model, *blame, line);

            TABLE_ROW(table, (*blame)->samples, text((*blame)->kernel->short_name),
                      text(slow.place), text(line->frame ? line->frame->file : NULL),
                      maybe(line->frame, line->frame ? line->frame->line : 0),
                      real(true, line->share), text(expenses[main_expense(line)].key),
                      text(slow.words), real(line->rate > 0, line->lane_rate / line->rate),
                      stack_cell(slow.stack))
                ->is_dull = i >= SHOWN_PER_KERNEL || line->share < LEAST_SHOWN;
        }
    }
}

void table_kernel_threads(struct table *table, const struct model *model)
{
    TABLE_COLUMNS(table, {"kernel", "Threads in kernels"}, {"exit_share", "exit at once", AS_SHARE},
                  {"active_threads", "of 32 at work", AS_REAL},
                  {"issue_share", "issue slots used", AS_SHARE});
    table->is_measured = replay_measured(model->replay, MEASURED_SAMPLES);
    table->is_estimated = true;
    table->footnote = "Where data decides a branch, all threads count as taking it together.";
    VEC_EACH(each, model->blame.kernels) {
        const struct kernel_blame *blame = *each;
        double lanes = blame_active_lanes(blame);

        TABLE_ROW(
            table, blame->samples, text(blame->kernel->short_name),
            real(blame->walks.threads, ratio(blame->walks.idle_threads, blame->walks.threads)),
            real(lanes > 0, lanes), real(blame->issue_share > 0, blame->issue_share));
    }
}

static void add_access(struct table *table, const struct kernel_blame *blame, uint32_t index)
{
    const struct sass_instruction *instruction = &blame->function->instructions[index];
    const struct blamed_instruction *blamed = &blame->instructions[index];
    const struct requests *requests = &blame->walks.instructions[index].requests;
    const struct frame *frame = blamed->line->frame;
    bool is_known = requests_are_known(requests), is_global = instruction->space == SPACE_GLOBAL;

    if (!requests->count && !requests->unknown)
        return;
    TABLE_ROW(table, (uint64_t)(blamed->share * (double)blame->samples),
              text(blame->kernel->short_name), text(place_of(table->arena, frame, index)),
              text(frame ? frame->file : NULL), maybe(frame, frame ? frame->line : 0),
              number((uint64_t)index * SASS_SIZE), text(instruction->name),
              number(instruction->bytes), real(true, blamed->share),
              real(blame->issue_share > 0, blamed->rate), maybe(is_known, requests->stride),
              real(is_known, ratio(requests->passes, requests->count)),
              real(is_known, ratio(requests->least_passes, requests->count)),
              real(is_known && is_global, ratio(requests->sectors, requests->count)),
              real(is_known && is_global, ratio(requests->least_sectors, requests->count)));
}

void table_accesses(struct table *table, const struct model *model)
{
    TABLE_COLUMNS(table, {"kernel", "Accesses to memory in kernels"}, {"place", "line"}, {"file"},
                  {"line", NULL, AS_ID}, {"offset", NULL, AS_ID}, {"instruction", "instruction"},
                  {"bytes", NULL, AS_BYTES}, {"share", "share", AS_SHARE},
                  {"per_cycle", NULL, AS_REAL}, {"stride", "stride", AS_BYTES},
                  {"passes", "passes", AS_REAL}, {"least_passes", "at best", AS_REAL},
                  {"sectors", "sectors", AS_REAL}, {"least_sectors", "at best", AS_REAL});
    table->is_measured = replay_measured(model->replay, MEASURED_SAMPLES);
    table->is_estimated = true;
    table->footnote = "Figures are for one warp's request, and blank where data decides them.";
    VEC_EACH(blame, model->blame.kernels)
        for (uint32_t i = 0; i < (*blame)->function->count; i++)
            add_access(table, *blame, i);
}
