#include "report/rules/kernel_changes.h"

#include <math.h>

/* Cycles of a multiprocessor for one sector that misses its cache, at most, on an H100. */
enum { LOADED_SECTOR = 6, STORED_SECTOR = 10 };

/* Up to this stride, a thread is taken to work on a record, and beyond it on a row. */
enum { LARGEST_RECORD = 128 };

static bool is_plain_access(const struct kernel_blame *blame, uint32_t index)
{
    const struct sass_instruction *instruction = &blame->function->instructions[index];

    return (instruction->space == SPACE_GLOBAL || instruction->space == SPACE_GENERIC) &&
           instruction->kind != SASS_ATOMIC && instruction->kind != SASS_REDUCTION &&
           requests_are_known(&blame->walks.instructions[index].requests);
}

static double propose(const struct model *model, struct kernel_change *change)
{
    const struct kernel_blame *blame = change->blame;
    double in_loads = 0, in_stores = 0, loading = 0, waiting = 0;

    for (uint32_t i = 0; i < blame->function->count; i++) {
        const struct sass_instruction *instruction = &blame->function->instructions[i];
        const struct requests *requests = &blame->walks.instructions[i].requests;
        bool is_store = instruction->kind == SASS_STORE;

        waiting += instruction_is_far(instruction) ? blame->instructions[i].share : 0;
        if (!is_plain_access(blame, i) || !requests_are_scattered(requests))
            continue;
        change->at[i].is_mended = true;
        change->at[i].waste =
            kernel_limits_per_cycle(blame, i, requests->sectors - requests->least_sectors) *
            (is_store ? STORED_SECTOR : LOADED_SECTOR);
        *(is_store ? &in_stores : &in_loads) += change->at[i].waste;
        if (!is_store)
            loading += blame->instructions[i].share *
                       (1 - ratio(requests->least_sectors, requests->sectors));
    }

    /* Nothing waits for a store itself, but every access waits behind it. */
    return fmax(kernel_changes_banks_gain(model, change),
                fmin(in_loads, loading) + fmin(in_stores, waiting));
}

/* Whether much of the kernel's data lies the other way, so that swapping indexes would not do. */
static bool transposes(const struct kernel_change *change)
{
    const struct kernel_blame *blame = change->blame;
    double scattered = 0, in_order = 0;

    for (uint32_t i = 0; i < blame->function->count; i++)
        if (is_plain_access(blame, i))
            *(change->at[i].is_mended ? &scattered : &in_order) += kernel_limits_per_cycle(
                blame, i, blame->walks.instructions[i].requests.least_sectors);
    return in_order > scattered / 2;
}

static const char *advice_for(const struct kernel_change *change)
{
    const struct kernel_blame *blame = change->blame;
    const struct requests *requests = &blame->walks.instructions[change->worst].requests;
    bool is_flat = blame->shape->block[1] * blame->shape->grid[1] == 1;

    if (requests_come_in_runs(requests))
        return "Make the block 32 threads wide, so that each warp works on one run of addresses.";
    if (is_flat && requests->stride <= LARGEST_RECORD)
        return "Give neighbouring threads neighbouring elements: keep each field in an array of "
               "its "
               "own, not in an array of records.";
    if (transposes(change))
        return "Pass the data through a tile in shared memory, so that threadIdx.x runs along the "
               "last index of each array.";
    if (is_flat && requests->travel)
        return "Store the array transposed, or let a warp share each row, so that neighbouring "
               "threads take neighbouring elements. A sum that is shared rounds differently.";
    return "Let threadIdx.x run along the array's last index, so that neighbouring threads take "
           "neighbouring elements.";
}

static struct finding describe(const struct model *model, const struct kernel_change *change)
{
    const struct kernel_blame *blame = change->blame;
    const struct requests *requests = &blame->walks.instructions[change->worst].requests;
    const char *name = blame->kernel->short_name;
    const char *verb =
        blame->function->instructions[change->worst].kind == SASS_STORE ? "write" : "read";

    return (struct finding){
        .title =
            requests_come_in_runs(requests)
                ? SAY("Warps of %s %s memory in runs of only %s", name, verb, BYTES(requests->run))
                : SAY("Neighbouring threads of %s %s memory %s apart", name, verb,
                      BYTES(requests->stride)),
        .evidence = SAY("a warp touches %.0f sectors where %.0f would do",
                        ratio(requests->sectors, requests->count),
                        ratio(requests->least_sectors, requests->count)),
        .advice = advice_for(change),
    };
}

static void apply(struct verdict *verdict, const struct model *model, const void *tally)
{
    (void)tally;
    kernel_changes_apply(verdict, model,
                         &(struct kernel_rule){propose, describe, USUAL_LEAST_GAIN});
}

const struct rule scattered_access_rule = {apply};
