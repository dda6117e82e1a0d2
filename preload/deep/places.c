#include "preload/deep/places.h"

#include "common/util/heat.h"
#include "preload/driver/driver.h"
#include "preload/pool/cache.h"

COLD static enum memory_place ask_driver(uint64_t address, int *device)
{
    CUpointer_attribute which[] = {CU_POINTER_ATTRIBUTE_MEMORY_TYPE,
                                   CU_POINTER_ATTRIBUTE_IS_MANAGED,
                                   CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL};
    unsigned type = 0, is_managed = 0;

    if (driver.pointer_attributes(3, which, (void *[]){&type, &is_managed, device}, address) !=
            CUDA_SUCCESS ||
        is_managed)
        return ELSEWHERE;
    return type == CU_MEMORYTYPE_DEVICE ? ON_DEVICE : type == CU_MEMORYTYPE_HOST ? PINNED : ON_HOST;
}

/* Managed memory is left alone, since reading it would move its pages. */
static enum memory_place place_in_pool(const struct pool_span *block, int *device)
{
    *device = block->device;
    return block->memory == MEMORY_DEVICE   ? ON_DEVICE
           : block->memory == MEMORY_PINNED ? PINNED
                                            : ELSEWHERE;
}

enum memory_place place_of(uint64_t address, int *device)
{
    struct pool_span block;

    if (!address)
        return ELSEWHERE;
    if (!cache_pool || pool_find_span(cache_pool, address, &block) != POOL_LIVE)
        return ask_driver(address, device);
    return place_in_pool(&block, device);
}

bool place_holds(struct copy_end *end, uint64_t bytes)
{
    struct pool_span block;

    if (!cache_find_range(end->address, bytes, &block))
        return false;
    end->is_placed = block.bytes;
    if (end->is_placed)
        end->place = place_in_pool(&block, &end->device);
    return true;
}

enum memory_place place_of_end(struct copy_end *end)
{
    if (!end->is_placed)
        end->place = place_of(end->address, &end->device);
    end->is_placed = true;
    return end->place;
}
