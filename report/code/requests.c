#include "report/code/requests.h"

#include "report/util/figures.h"

#include <stdlib.h>

enum { BANKS = 32, BANK_BYTES = 4 };

struct sorted_addresses {
    uint64_t at[WARP_LANES];
    size_t count;
};

static struct sorted_addresses sort(const struct lane_values *addresses, uint32_t lanes)
{
    struct sorted_addresses sorted = {0};

    EACH_LANE(lane, lanes)
        sorted.at[sorted.count++] = addresses->at[lane];
    qsort(sorted.at, sorted.count, sizeof *sorted.at, ascending);
    return sorted;
}

static bool starts_unit(const struct sorted_addresses *sorted, size_t index, uint64_t unit)
{
    return !index || sorted->at[index] / unit != sorted->at[index - 1] / unit;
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

/* Wide accesses are served half a warp, or a quarter, at a time. */
static uint64_t add_shared(struct requests *requests, const struct lane_values *addresses,
                           uint32_t lanes, unsigned bytes)
{
    unsigned group = LINE_BYTES / (unsigned)larger(bytes, BANK_BYTES);
    uint64_t passes = 0;

    for (unsigned first = 0; first < WARP_LANES; first += group) {
        struct sorted_addresses sorted =
            sort(addresses, lanes & ALL_LANES >> (WARP_LANES - group) << first);

        passes += bank_passes(&sorted);
        requests->least_passes += sorted.count != 0;
    }
    return passes;
}

static uint64_t add_global(struct requests *requests, const struct sorted_addresses *sorted,
                           unsigned bytes)
{
    uint64_t wanted = units_touched(sorted, 1) * bytes;

    requests->sectors += units_touched(sorted, SECTOR_BYTES);
    requests->least_sectors += (wanted + SECTOR_BYTES - 1) / SECTOR_BYTES;
    requests->least_passes += (wanted + LINE_BYTES - 1) / LINE_BYTES;
    return units_touched(sorted, LINE_BYTES);
}

/* Between the first two lanes that differ. */
static uint64_t stride_of(const struct lane_values *addresses, uint32_t lanes)
{
    uint64_t first = addresses->at[__builtin_ctz(lanes)];

    EACH_LANE(lane, lanes)
        if (addresses->at[lane] != first)
            return larger(addresses->at[lane], first) - smaller(addresses->at[lane], first);
    return 0;
}

void requests_add(struct requests *requests, const struct sass_instruction *instruction,
                  const struct lane_values *addresses, uint32_t lanes)
{
    enum { LDSM = 0x3b, MATRIX_ROWS = 8, ROW_BYTES = 16 };
    unsigned bytes = instruction->bytes;

    /* Each of the first lanes names one row of the tensor cores' matrices. */
    if (sass_bits(instruction, 0, 9) == LDSM) {
        bytes = ROW_BYTES;
        lanes &= (uint32_t)((UINT64_C(1) << MATRIX_ROWS * smaller(instruction->writes.count, 4)) - 1);
    }

    uint32_t relative = addresses->relative & lanes;

    if (!lanes || !bytes)
        return;
    if (lanes & ~addresses->known || (relative && relative != lanes)) {
        requests->unknown++;
        return;
    }

    struct sorted_addresses sorted = sort(addresses, lanes);
    uint64_t passes = instruction->space == SPACE_SHARED && instruction->kind != SASS_COPY
                          ? add_shared(requests, addresses, lanes, bytes)
                          : add_global(requests, &sorted, bytes);

    if (passes > requests->most_passes) {
        requests->most_passes = passes;
        requests->stride = stride_of(addresses, lanes);
    }
    requests->lowest = requests->count ? smaller(requests->lowest, sorted.at[0]) : sorted.at[0];
    requests->highest = larger(requests->highest, sorted.at[sorted.count - 1]);
    requests->count++;
    requests->lanes += sorted.count;
    requests->addresses += units_touched(&sorted, 1);
    requests->passes += passes;
}
