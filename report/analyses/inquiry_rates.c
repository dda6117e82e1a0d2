/* How often each of a kernel's instructions ran. */
#include "report/analyses/inquiry.h"
#include "report/analyses/occupancy.h"
#include "report/code/launch_shape.h"

#include <math.h>

enum { ENOUGH_SAMPLES = 200 };

static void measure_launches(struct kernel_blame *blame, const struct kernel_time *time)
{
    const struct record_device *device = blame->device;
    struct occupancy occupancy = occupancy_of(blame->shape, device);
    double blocks = fmax(ratio(shape_blocks(blame->shape), device->multiprocessors), 1), warps = 0;

    blame->resident_warps = (double)shape_block_warps(blame->shape) *
                            (occupancy.is_known ? fmin(blocks, (double)occupancy.blocks) : blocks);
    blame->cycles_per_ns = (double)smaller(shape_blocks(blame->shape), device->multiprocessors) *
                           (double)device->clock_khz / 1e6;
    VEC_EACH(shape, time->shapes)
        warps += (double)(*shape)->launches * (double)shape_blocks((*shape)->record) *
                 (double)shape_block_warps((*shape)->record);
    if (time->ns && blame->cycles_per_ns > 0)
        blame->warp_rate = warps / (double)time->ns / blame->cycles_per_ns;
}

static bool ends_block(const struct inquiry *inquiry, uint32_t index)
{
    return index + 1 == inquiry->count || inquiry->search.jumps_to[index + 1].count ||
           sass_is_jump(&inquiry->code[index]);
}

/*
 * A straight run of code pools its samples, but for its first instruction's: the kernel's own has
 * none, and a jump that is taken issues once more at the instruction after it.
 */
static void weigh_block(struct inquiry *inquiry, const uint64_t *selected, uint32_t first,
                        uint32_t last)
{
    bool skips_first = !first || sass_is_jump(&inquiry->code[first - 1]);
    uint64_t samples = 0;

    for (uint32_t i = first + skips_first; i <= last; i++)
        samples += selected[i];

    double rate = first && first == last && skips_first
                      ? (double)since(selected[first - 1], selected[first])
                      : ratio(samples, last + 1 - first - skips_first);

    for (uint32_t i = first; i <= last; i++)
        inquiry->result->instructions[i].rate = rate;
}

/* Returns about how many samples the kernel's first run of code has. */
static double weigh_by_samples(struct inquiry *inquiry, const uint64_t *selected)
{
    uint32_t in_entry = 0;

    for (uint32_t first = 0, last = 0; last < inquiry->count; last++) {
        if (!ends_block(inquiry, last))
            continue;
        weigh_block(inquiry, selected, first, last);
        in_entry = first ? in_entry : last;
        first = last + 1;
    }
    return inquiry->result->instructions[0].rate * in_entry;
}

static void weigh_by_walks(struct kernel_blame *blame)
{
    for (uint32_t i = 0; i < blame->function->count; i++)
        blame->instructions[i].rate = (double)blame->walks.instructions[i].visits;
}

/*
 * The samples of warps as they issue tell which instructions ran, or the walks do if a kernel
 * hardly ever issues. How many ran follows from the first, which each warp runs once. If that is
 * too seldom seen, it follows from the share of samples in which a scheduler issued, which reads
 * high when warps are short-lived.
 */
void inquiry_estimate_rates(struct inquiry *inquiry)
{
    struct kernel_blame *result = inquiry->result;
    uint64_t *selected = arena_alloc(inquiry->scratch, inquiry->count * sizeof *selected);
    uint64_t all_selected = 0, not_issued = 0;
    bool knows_entry = !result->function->loops.list.count;
    double weight = 0;

    measure_launches(result, inquiry->time);
    VEC_EACH(stall, inquiry->stalls) {
        not_issued += stall->not_issued;
        selected[stall->index] += is_reason(stall, "selected") ? stall->count : 0;
        all_selected += is_reason(stall, "selected") ? stall->count : 0;
    }
    if (!not_issued)
        return;
    result->issuing_samples = all_selected >= ENOUGH_SAMPLES ? all_selected : 0;
    if (result->issuing_samples)
        knows_entry = weigh_by_samples(inquiry, selected) >= ENOUGH_SAMPLES / 2.0;
    else
        weigh_by_walks(result);
    for (uint32_t i = 0; i < inquiry->count; i++)
        weight += result->instructions[i].rate;

    /* Only a scheduler that holds a warp is sampled. */
    double issued = ratio(larger(since(not_issued, inquiry->samples), 1), inquiry->samples) *
                    fmin(BLAME_SCHEDULERS, result->resident_warps);

    if (knows_entry && result->warp_rate > 0 && result->instructions[0].rate > 0)
        issued = fmin(issued, result->warp_rate * weight / result->instructions[0].rate);
    result->issue_share = weight > 0 ? issued / BLAME_SCHEDULERS : 0;
    for (uint32_t i = 0; i < inquiry->count && weight > 0; i++)
        result->instructions[i].rate *= issued / weight;
}
