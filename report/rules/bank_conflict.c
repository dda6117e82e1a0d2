#include "report/rules/kernel_changes.h"

#include <math.h>

/* Idle cycles are measured, so a smaller gain can be trusted than for the other rules. */
#define LEAST_GAIN 0.2

static double propose(const struct model *model, struct kernel_change *change)
{
    const struct kernel_blame *blame = change->blame;

    for (uint32_t i = 0; i < blame->function->count; i++) {
        const struct requests *requests = &blame->walks.instructions[i].requests;

        if (blame->function->instructions[i].space != SPACE_SHARED ||
            !requests_are_known(requests) || 2 * requests->passes < 3 * requests->least_passes)
            continue;
        change->at[i].is_mended = true;
        change->at[i].waste =
            kernel_limits_per_cycle(blame, i, requests->passes - requests->least_passes);
    }

    /* A wait during which another warp issues costs nothing. */
    return fmin(kernel_changes_banks_gain(model, change), blame->shared_idle_share);
}

static const char *advice_for(const struct model *model, const struct requests *requests)
{
    enum { SHORTEST_ROW = 64 };

    if (requests_come_in_runs(requests))
        return SAY("Pad each row of the array by %s, or make the block 32 threads wide.",
                   BYTES(requests->run));
    if (requests->stride < SHORTEST_ROW)
        return "Interleave the threads' elements: let neighbouring threads take neighbouring ones, "
               "and not a run or a record each.";
    return "Pad each row of the array by one element, or let threadIdx.x run along its last index.";
}

static struct finding describe(const struct model *model, const struct kernel_change *change)
{
    const struct kernel_blame *blame = change->blame;
    const struct requests *requests = &blame->walks.instructions[change->worst].requests;
    bool is_load = blame->function->instructions[change->worst].kind == SASS_LOAD;

    return (struct finding){
        .title = SAY("%s %s shared memory with %.0f-way bank conflicts", blame->kernel->short_name,
                     is_load ? "reads" : "writes", ratio(requests->passes, requests->least_passes)),
        .evidence = requests_come_in_runs(requests)
                        ? SAY("a warp takes %s from each of several rows", BYTES(requests->run))
                        : SAY("neighbouring threads are %s apart", BYTES(requests->stride)),
        .advice = advice_for(model, requests),
    };
}

static void apply(struct verdict *verdict, const struct model *model, const void *tally)
{
    (void)tally;
    kernel_changes_apply(verdict, model, &(struct kernel_rule){propose, describe, LEAST_GAIN});
}

const struct rule bank_conflict_rule = {apply};
