#include "report/code/requests.h"

#include "report/util/figures.h"

#include <stdlib.h>

enum { BANKS = 32, BANK_BYTES = 4, LINES_A_PASS = 4 };

struct sorted_addresses {
    uint64_t at[WARP_LANES];
    size_t count;
};

static struct sorted_addresses sort(const struct lane_values *addresses, uint32_t lanes)
{
    struct sorted_addresses sorted = {0};
    bool is_in_order = true;

    EACH_LANE(lane, lanes)
    {
        is_in_order &= !sorted.count || sorted.at[sorted.count - 1] <= addresses->at[lane];
        sorted.at[sorted.count++] = addresses->at[lane];
    }
    if (!is_in_order)
        qsort(sorted.at, sorted.count, sizeof *sorted.at, ascending);
    return sorted;
}

/* `unit` is a power of two. */
static bool starts_unit(const struct sorted_addresses *sorted, size_t index, uint64_t unit)
{
    return !index || (sorted->at[index] ^ sorted->at[index - 1]) >= unit;
}

static uint64_t units_touched(const struct sorted_addresses *sorted, uint64_t unit)
{
    uint64_t count = 0;

    for (size_t i = 0; i < sorted->count; i++)
        count += starts_unit(sorted, i, unit);
    return count;
}

/* Lanes that ask for the same word share a pass. */
static uint64_t bank_passes(const struct sorted_addresses *sorted)
{
    uint64_t words[BANKS] = {0}, most = 0;

    for (size_t i = 0; i < sorted->count; i++)
        if (starts_unit(sorted, i, BANK_BYTES))
            most = larger(most, ++words[sorted->at[i] / BANK_BYTES % BANKS]);
    return most;
}

static bool pairs_agree(const struct lane_values *addresses, uint32_t lanes, unsigned apart)
{
    EACH_LANE(lane, lanes)
    if (lanes >> (lane ^ apart) & 1 && addresses->at[lane] != addresses->at[lane ^ apart])
        return false;
    return true;
}

/*
 * Wide accesses are served half a warp, or a quarter, at a time, and twice that if pairs of lanes
 * ask for the same. The L1 cache has the same banks as shared memory.
 */
static uint64_t add_banks(struct requests *requests, const struct lane_values *addresses,
                          uint32_t lanes, unsigned bytes)
{
    unsigned group = LINE_BYTES / (unsigned)larger(bytes, BANK_BYTES);
    uint64_t passes = 0;

    if (group < WARP_LANES &&
        (pairs_agree(addresses, lanes, 1) || pairs_agree(addresses, lanes, 2)))
        group *= 2;
    for (unsigned first = 0; first < WARP_LANES; first += group) {
        struct sorted_addresses sorted =
            sort(addresses, lanes & ALL_LANES >> (WARP_LANES - group) << first);

        passes += bank_passes(&sorted);
        requests->least_passes += sorted.count != 0;
    }
    return passes;
}

/* Returns the passes that the cache needs to look its lines up. */
static uint64_t add_sectors(struct requests *requests, const struct sorted_addresses *sorted,
                            unsigned bytes)
{
    uint64_t wanted = units_touched(sorted, 1) * bytes;

    requests->sectors += units_touched(sorted, SECTOR_BYTES);
    requests->least_sectors += (wanted + SECTOR_BYTES - 1) / SECTOR_BYTES;
    return (units_touched(sorted, LINE_BYTES) + LINES_A_PASS - 1) / LINES_A_PASS;
}

/* Looks at the lanes in their order, as far as the first gap between their addresses. */
static void note_layout(struct requests *requests, const struct lane_values *addresses,
                        uint32_t lanes, unsigned bytes)
{
    uint64_t first = addresses->at[__builtin_ctz(lanes)], latest = first;

    requests->stride = requests->run = 0;
    EACH_LANE(lane, lanes)
    {
        uint64_t step = distance(addresses->at[lane], latest);

        requests->stride = requests->stride ? requests->stride : step;
        if (step > bytes) {
            requests->run = distance(latest, first) + bytes;
            return;
        }
        latest = addresses->at[lane];
    }
}

void requests_add(struct requests *requests, const struct sass_instruction *instruction,
                  const struct lane_values *addresses, uint32_t lanes, bool is_warps_first)
{
    enum { LDSM = 0x3b, MATRIX_ROWS = 8, ROW_BYTES = 16 };
    unsigned bytes = instruction->bytes;

    /* Each of the first lanes names one row of the tensor cores' matrices. */
    if (sass_bits(instruction, 0, 9) == LDSM) {
        bytes = ROW_BYTES;
        lanes &=
            (uint32_t)((UINT64_C(1) << MATRIX_ROWS * smaller(instruction->writes.count, 4)) - 1);
    }

    uint32_t relative = addresses->relative & lanes;

    if (!lanes || !bytes)
        return;
    if (lanes & ~addresses->known || (relative && relative != lanes)) {
        requests->unknown++;
        return;
    }

    struct sorted_addresses sorted = sort(addresses, lanes);
    uint64_t passes = add_banks(requests, addresses, lanes, bytes);

    if (instruction->space != SPACE_SHARED)
        passes = larger(passes, add_sectors(requests, &sorted, bytes));
    if (is_warps_first || !requests->count)
        requests->start = sorted.at[0];
    requests->travel = larger(requests->travel, distance(requests->start, sorted.at[0]));
    requests->is_relative |= relative != 0;
    if (passes > requests->most_passes) {
        requests->most_passes = passes;
        note_layout(requests, addresses, lanes, bytes);
    }
    requests->lowest = requests->count ? smaller(requests->lowest, sorted.at[0]) : sorted.at[0];
    requests->highest = larger(requests->highest, sorted.at[sorted.count - 1]);
    requests->count++;
    requests->relative += relative != 0;
    requests->lanes += sorted.count;
    requests->addresses += units_touched(&sorted, 1);
    requests->passes += passes;
}
