#include "report/rules/kernel_limits.h"

#include "report/rules/kernel_savings.h"

#include <math.h>
#include <stdlib.h>

/* In cycles, as measured on an H100 under load. A warp's slot is empty for part of the first. */
enum { START_AND_END = 1100, CACHED_LOAD = 150, MEMORY_LOAD = 750, SPECIAL_CYCLES = 2 };

/* What well-written kernels reach of the banks' peak. */
#define BEST_BANKS 0.95

/* The addresses that one instruction covers in a launch. */
struct extent {
    bool is_store;
    uint64_t lowest, highest;
    double bytes; /* that it asks for in a launch */
};

static const struct instruction_change unchanged;

static const struct instruction_change *change_at(const struct instruction_change *changes,
                                                  uint32_t index)
{
    return changes ? &changes[index] : &unchanged;
}

double kernel_limits_per_cycle(const struct kernel_blame *blame, uint32_t index, uint64_t sum)
{
    const struct walked_instruction *walked = &blame->walks.instructions[index];
    const struct requests *requests = &walked->requests;

    /* A guard may leave a visit with no request. */
    return blame->instructions[index].rate * ratio(sum, requests->count) *
           ratio(requests->count + requests->unknown, walked->visits);
}

double kernel_limits_measured_memory(const struct model *model, const struct kernel_blame *blame)
{
    const struct judgement *judgement = bounds_of(&model->bounds, blame->kernel);

    return judgement->basis == BASIS_KERNEL ? judgement->share[GAUGE_MEMORY] : -1;
}

static bool is_global(const struct sass_instruction *instruction)
{
    return instruction->space == SPACE_GLOBAL || instruction->space == SPACE_GENERIC;
}

static double passes_at(const struct kernel_blame *blame, uint32_t index, bool is_mended)
{
    const struct sass_instruction *instruction = &blame->function->instructions[index];
    const struct requests *requests = &blame->walks.instructions[index].requests;
    double rate = blame->instructions[index].rate;

    if (requests_are_known(requests))
        return kernel_limits_per_cycle(blame, index,
                                       is_mended ? requests->least_passes : requests->passes);
    if (requests->unknown && is_global(instruction))
        return rate * UNKNOWN_PASSES;
    if (instruction->kind == SASS_SHUFFLE ||
        (instruction->space && instruction->space != SPACE_CONSTANT))
        return rate * fmax(instruction->bytes / 4.0, 1);
    return 0;
}

static int by_address(const void *left, const void *right)
{
    const struct extent *a = left, *b = right;

    return a->is_store != b->is_store ? a->is_store - b->is_store
                                      : descending(b->lowest, a->lowest);
}

/* Within a launch, each byte of overlapping extents is taken to come from memory only once. */
static double distinct_bytes(struct extent *extents, size_t count)
{
    double total = 0;

    qsort(extents, count, sizeof *extents, by_address);
    for (size_t i = 0; i < count;) {
        struct extent merged = extents[i++];

        for (; i < count && extents[i].is_store == merged.is_store &&
               extents[i].lowest <= merged.highest;
             i++) {
            merged.highest = larger(merged.highest, extents[i].highest);
            merged.bytes += extents[i].bytes;
        }
        total += fmin(merged.bytes, (double)(merged.highest - merged.lowest));
    }
    return total;
}

/* The walks cut loops short, so the addresses move on for as many more rounds as really ran. */
static uint64_t highest_address(const struct kernel_blame *blame, uint32_t index)
{
    const struct walked_instruction *walked = &blame->walks.instructions[index];
    double walked_rate = blame->warp_rate * ratio(walked->visits, blame->walks.warps);
    double further = fmax(blame->instructions[index].rate / walked_rate - 1, 0);

    return walked->requests.highest + LINE_BYTES +
           (uint64_t)fmin((double)walked->requests.travel * further, 0x1p48);
}

/* Shares of the memory's peak. */
struct traffic {
    double requested, distinct;
};

static struct traffic traffic_of(const struct model *model, const struct kernel_blame *blame,
                                 const struct instruction_change *changes)
{
    const struct kernel_time *time = kernel_times_of(&model->kernels, blame->kernel);
    double ns = ratio(time->main_shape->ns, time->main_shape->launches);
    double cycles = ns * blame->cycles_per_ns, peak = ns * (double)blame->device->bandwidth / 1e9;
    struct arena scratch = {0};
    struct extent *extents = arena_alloc(&scratch, blame->function->count * sizeof *extents);
    /* The worst is a fair guess only where a measurement will bound it. */
    int unknown_sectors =
        kernel_limits_measured_memory(model, blame) >= 0 ? WARP_LANES : UNKNOWN_PASSES;
    struct traffic traffic = {0};
    size_t count = 0;

    for (uint32_t i = 0; i < blame->function->count; i++) {
        const struct sass_instruction *instruction = &blame->function->instructions[i];
        const struct requests *requests = &blame->walks.instructions[i].requests;
        const struct instruction_change *change = change_at(changes, i);
        bool is_known = requests_are_known(requests);
        double sectors =
            is_known
                ? kernel_limits_per_cycle(
                      blame, i, change->is_mended ? requests->least_sectors : requests->sectors)
                : blame->instructions[i].rate * (requests->unknown ? unknown_sectors : 0);
        double bytes = sectors * SECTOR_BYTES * cycles * (1 - change->removed);

        if (!is_global(instruction))
            continue;
        traffic.requested += bytes;
        if (is_known && !requests->is_relative)
            extents[count++] = (struct extent){instruction->kind == SASS_STORE, requests->lowest,
                                               highest_address(blame, i), bytes};
        else
            traffic.distinct += bytes;
    }
    traffic.distinct += distinct_bytes(extents, count);
    arena_free(&scratch);
    return (struct traffic){traffic.requested / peak, traffic.distinct / peak};
}

static bool changes_traffic(const struct kernel_blame *blame,
                            const struct instruction_change *changes)
{
    for (uint32_t i = 0; changes && i < blame->function->count; i++)
        if ((changes[i].is_mended || changes[i].removed > 0) &&
            is_global(&blame->function->instructions[i]))
            return true;
    return false;
}

/* Loads that are issued before a warp waits for any of them cost it one wait together. */
static double waits_per_cycle(const struct kernel_blame *blame,
                              const struct instruction_change *changes)
{
    unsigned pending = 0;
    double waits = 0, rate = 0;

    for (uint32_t i = 0; i < blame->function->count; i++) {
        const struct sass_instruction *instruction = &blame->function->instructions[i];

        if (instruction->waits_for & pending) {
            waits += fmin(rate, blame->instructions[i].rate);
            pending = 0;
            rate = 0;
        }
        if (instruction_is_far(instruction) && instruction->sets_on_write) {
            pending |= instruction->sets_on_write;
            rate = fmax(rate, blame->instructions[i].rate * (1 - change_at(changes, i)->removed));
        }
    }
    return waits;
}

struct kernel_limits kernel_limits_of(const struct model *model, const struct kernel_blame *blame,
                                      const struct instruction_change *changes)
{
    struct traffic traffic = traffic_of(model, blame, changes);
    double measured = kernel_limits_measured_memory(model, blame);
    struct kernel_limits limits = {.memory = traffic.distinct};
    double warp_cycles = blame->warp_rate * START_AND_END;

    if (measured >= 0)
        limits.memory = changes_traffic(blame, changes) ? fmin(measured, limits.memory) : measured;
    for (uint32_t i = 0; i < blame->function->count; i++) {
        const struct sass_instruction *instruction = &blame->function->instructions[i];
        const struct instruction_change *change = change_at(changes, i);
        double kept = 1 - change->removed, rate = blame->instructions[i].rate * kept;

        limits.issue += rate / BLAME_SCHEDULERS;
        limits.banks += passes_at(blame, i, change->is_mended) * kept;
        limits.special += instruction_is_special(instruction) ? rate * SPECIAL_CYCLES : 0;
        warp_cycles += rate * instruction->stall_cycles;
    }

    double misses = traffic.requested > 0 ? fmin(limits.memory / traffic.requested, 1) : 0;

    warp_cycles +=
        waits_per_cycle(blame, changes) * (CACHED_LOAD + misses * (MEMORY_LOAD - CACHED_LOAD));
    limits.latency = warp_cycles / blame->resident_warps;
    return limits;
}

/* Warps hide each other's waits only in part, so latency adds a little even to a busy unit. */
double kernel_limits_time(const struct kernel_limits *limits)
{
    double busiest =
        fmax(fmax(limits->issue / BEST_ISSUE_SHARE, limits->special), limits->banks / BEST_BANKS);

    return fmax(cbrt(pow(busiest, 3) + pow(limits->latency, 3)), limits->memory / BEST_UNIT_SHARE);
}
