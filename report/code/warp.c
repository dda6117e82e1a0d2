#include "report/code/warp.h"

#include <string.h>

enum { LANE_ID = 0, THREAD_X = 0x21, BLOCK_X = 0x25, BLOCK_IN_CLUSTER = 0x88, ALWAYS_ZERO = 0xff };

static bool is_zero_register(const struct warp *warp, bool is_uniform, uint64_t number)
{
    return number >= (is_uniform && warp->architecture < 100 ? 63 : SASS_ZERO);
}

struct lane_values warp_same_in_all(uint64_t value, bool is_relative)
{
    struct lane_values values = {.known = ALL_LANES, .relative = is_relative ? ALL_LANES : 0};

    for (unsigned lane = 0; lane < WARP_LANES; lane++)
        values.at[lane] = value;
    return values;
}

struct lane_values warp_read(const struct warp *warp, bool is_uniform, uint64_t number,
                             bool is_wide)
{
    if (is_zero_register(warp, is_uniform, number))
        return warp_same_in_all(0, false);

    struct lane_values values = warp->registers[is_uniform][number];
    const struct lane_values *high = &warp->registers[is_uniform][number + 1];

    if (!is_wide)
        return values;
    for (unsigned lane = 0; lane < WARP_LANES; lane++)
        values.at[lane] |= high->at[lane] << 32;
    values.known &= high->known;
    values.relative |= high->relative;
    return values;
}

void warp_write(struct warp *warp, bool is_uniform, struct sass_registers registers,
                const struct lane_values *values, uint32_t lanes)
{
    lanes = is_uniform && lanes ? ALL_LANES : lanes;
    for (unsigned i = 0; i < registers.count && registers.first + i < WARP_REGISTERS; i++) {
        struct lane_values *target = &warp->registers[is_uniform][registers.first + i];

        for (uint32_t left = lanes & values->known; left; left &= left - 1) {
            int lane = __builtin_ctz(left);

            target->at[lane] = i < 2 ? (uint32_t)(values->at[lane] >> 32 * i) : 0;
        }
        target->known = (target->known & ~lanes) | (values->known & lanes);
        target->relative = (target->relative & ~lanes) | (values->relative & lanes);
    }
}

struct lane_truths warp_test(const struct warp *warp, bool is_uniform, uint64_t field)
{
    struct lane_truths truths = field % WARP_PREDICATES == SASS_TRUE
                                    ? (struct lane_truths){ALL_LANES, ALL_LANES}
                                    : warp->predicates[is_uniform][field % WARP_PREDICATES];

    truths.holds ^= field & WARP_PREDICATES ? ALL_LANES : 0;
    return truths;
}

void warp_set(struct warp *warp, bool is_uniform, uint64_t number, struct lane_truths truths,
              uint32_t lanes)
{
    struct lane_truths *target = &warp->predicates[is_uniform][number % WARP_PREDICATES];

    lanes = is_uniform && lanes ? ALL_LANES : lanes;
    target->holds = (target->holds & ~lanes) | (truths.holds & lanes);
    target->known = (target->known & ~lanes) | (truths.known & lanes);
}

bool warp_agrees(const struct lane_values *values, uint32_t lanes)
{
    if (!lanes || lanes & ~values->known)
        return false;
    EACH_LANE(lane, lanes)
    if (values->at[lane] != values->at[__builtin_ctz(lanes)])
        return false;
    return true;
}

/* The first bank has the block's and the grid's size, and later the arguments. */
static bool is_blank(const struct record *launch, uint64_t offset, unsigned bytes)
{
    uint32_t word;

    for (uint64_t at = offset - offset % sizeof word;
         at < offset + bytes && at + sizeof word <= launch->size; at += sizeof word) {
        memcpy(&word, (const char *)launch->data + at, sizeof word);
        if (word == BLANK_ARGUMENT)
            return true;
    }
    return false;
}

struct lane_values warp_constant(const struct warp *warp, uint64_t bank, uint64_t offset,
                                 unsigned bytes)
{
    const struct record_arguments *launch = &warp->launch->arguments;
    uint64_t sizes_at = warp->architecture < 100 ? 0 : 0x360, value = 0;
    uint64_t arguments_at = warp->architecture < 90 ? 0x160 : sizes_at ? 0x380 : 0x210;
    uint32_t sizes[7] = {0};

    for (size_t i = 0; i < 3; i++) {
        sizes[i] = (uint32_t)launch->block[i];
        sizes[i + (sizes_at ? 4 : 3)] = (uint32_t)launch->grid[i];
    }
    if (!bank && offset >= sizes_at && offset + bytes <= sizes_at + (sizes_at ? 28 : 24))
        memcpy(&value, (const char *)sizes + (offset - sizes_at), bytes);
    else if (!bank && offset >= arguments_at &&
             offset + bytes <= arguments_at + warp->launch->size &&
             !is_blank(warp->launch, offset - arguments_at, bytes))
        memcpy(&value, (const char *)warp->launch->data + (offset - arguments_at), bytes);
    else
        return warp_same_in_all(0, true);
    return warp_same_in_all(value, false);
}

struct lane_values warp_special(const struct warp *warp, uint64_t number)
{
    const uint64_t *size = warp->launch->arguments.block;
    struct lane_values values = {.known = ALL_LANES};

    if (number == ALWAYS_ZERO || number == BLOCK_IN_CLUSTER)
        return values;
    if (number >= BLOCK_X && number < BLOCK_X + 3)
        return warp_same_in_all(warp->block[number - BLOCK_X], false);
    if (number != LANE_ID && (number < THREAD_X || number >= THREAD_X + 3))
        return (struct lane_values){0};
    for (unsigned lane = 0; lane < WARP_LANES; lane++) {
        uint64_t thread = warp->first_thread + lane;
        uint64_t place[] = {thread % size[0], thread / size[0] % size[1],
                            thread / size[0] / size[1]};

        values.at[lane] = number == LANE_ID ? lane : place[number - THREAD_X];
    }
    return values;
}
