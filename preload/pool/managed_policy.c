#include "preload/pool/managed_policy.h"

#include "collector/cupti/managed_access.h"

static bool is_managed(const struct pool_block *block)
{
    return block->key.memory == MEMORY_MANAGED;
}

bool managed_may_reuse(const struct pool_block *block)
{
    return !is_managed(block) || managed_access_is_gpu_only((uint32_t)block->key.variant);
}

/* An unwatched block is never kept: the host could start to use it without our noticing. */
void managed_allocated(struct pool_block *block)
{
    if (is_managed(block))
        block->is_reusable &=
            managed_access_watch((uint32_t)block->key.variant, block->address, block->extent);
}

void managed_released(const struct pool_block *block)
{
    if (is_managed(block))
        managed_access_release((uint32_t)block->key.variant, block->address);
}
