/* How often each of a kernel's instructions ran. */
#include "report/analyses/inquiry.h"
#include "report/analyses/occupancy.h"

#include <math.h>

enum { SCHEDULERS = 4 };

/* Only a scheduler that holds a warp is sampled. */
static double busy_schedulers(const struct kernel_blame *blame)
{
    const uint64_t *block = blame->shape->block, *grid = blame->shape->grid;
    uint64_t warps = (block[0] * block[1] * block[2] + WARP_LANES - 1) / WARP_LANES;
    double blocks = ratio(grid[0] * grid[1] * grid[2], blame->device->multiprocessors);
    struct occupancy occupancy = occupancy_of(blame->shape, blame->device);

    blocks =
        occupancy.is_known && blocks > (double)occupancy.blocks ? (double)occupancy.blocks : blocks;
    return fmin(SCHEDULERS, (double)warps * fmax(blocks, 1));
}

static bool ends_block(const struct inquiry *inquiry, uint32_t index)
{
    return index + 1 == inquiry->count || inquiry->search.jumps_to[index + 1].count ||
           sass_is_jump(&inquiry->code[index]);
}

/*
 * The share of samples in which a scheduler issued gives how many instructions ran, and the samples
 * of warps as they issue give which. Those are few, so a straight run of code pools its own.
 */
void inquiry_estimate_rates(struct inquiry *inquiry)
{
    struct kernel_blame *result = inquiry->result;
    uint64_t *selected = arena_alloc(inquiry->scratch, inquiry->count * sizeof *selected);
    uint64_t all_selected = 0, not_issued = 0, in_block = 0;

    VEC_EACH(stall, inquiry->stalls) {
        not_issued += stall->not_issued;
        selected[stall->index] += is_reason(stall, "selected") ? stall->count : 0;
        all_selected += is_reason(stall, "selected") ? stall->count : 0;
    }
    if (!not_issued || !all_selected)
        return;

    double issued =
        ratio(since(not_issued, inquiry->samples), inquiry->samples) * busy_schedulers(result);

    result->issue_share = issued / SCHEDULERS;
    for (uint32_t first = 0, last = 0; last < inquiry->count; last++) {
        in_block += selected[last];
        if (!ends_block(inquiry, last))
            continue;
        for (uint32_t i = first; i <= last; i++)
            result->instructions[i].rate =
                issued * ratio(in_block, all_selected) / (last - first + 1);
        first = last + 1;
        in_block = 0;
    }
}
