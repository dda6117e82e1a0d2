#include "report/analyses/occupancy.h"

#include "report/code/launch_shape.h"
#include "report/util/figures.h"

#include <stddef.h>

enum { WARP = 32, REGISTER_UNIT = 256 };

static uint64_t round_up(uint64_t value, uint64_t unit)
{
    return (value + unit - 1) / unit * unit;
}

/* A warp's registers come from one of the multiprocessor's partitions, in whole units. */
static uint64_t blocks_by_registers(const struct record_shape *shape,
                                    const struct record_device *device, uint64_t warps)
{
    uint64_t partitions = device->major == 6 && device->minor == 0 ? 2 : 4;
    uint64_t per_warp = round_up(shape->registers * WARP, REGISTER_UNIT);

    return per_warp ? device->registers / partitions / per_warp * partitions / warps : UINT64_MAX;
}

static uint64_t blocks_by_shared(const struct record_shape *shape,
                                 const struct record_device *device)
{
    uint64_t per_block =
        round_up(shape->static_shared + shape->dynamic_shared + device->reserved_shared,
                 device->major >= 8 ? 128 : 256);

    return per_block ? (shape->carveout ? shape->carveout : device->shared) / per_block
                     : UINT64_MAX;
}

struct occupancy occupancy_of(const struct record_shape *shape, const struct record_device *device)
{
    uint64_t warps = shape_block_warps(shape);
    uint64_t max_warps = device->max_threads / WARP;

    if (!warps || !max_warps || !device->max_blocks || !device->multiprocessors)
        return (struct occupancy){0};

    uint64_t by_size = smaller(max_warps / warps, device->max_blocks);
    uint64_t by_registers = blocks_by_registers(shape, device, warps);
    uint64_t blocks = smaller(smaller(by_size, by_registers), blocks_by_shared(shape, device));
    const char *limit = blocks == by_size        ? "block size"
                        : blocks == by_registers ? "registers"
                                                 : "shared memory";

    return (struct occupancy){true, blocks, ratio(blocks * warps, max_warps),
                              blocks * warps == max_warps ? NULL : limit,
                              ratio(shape_blocks(shape), blocks * device->multiprocessors)};
}
