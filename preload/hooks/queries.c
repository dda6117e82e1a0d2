/* Calls that ask about a block or attach something to it. Padding and idle blocks must not show. */
#include "preload/deep/uses.h"
#include "preload/driver/driver.h"
#include "preload/pool/cache.h"

#include "collector/recording/recorder.h"
#include "preload/hooks/calls.h"
#include "preload/hooks/hooks.h"

/* Never mapped, so the driver answers for it as it would for freed memory. */
enum { NOWHERE = 8 };

enum visibility { NOT_OURS, VISIBLE, GONE };

static enum visibility look(struct hooked_call *call, struct pool_block *block)
{
    uint64_t address = call_word(call, call->entry->target);
    enum pool_state state = cache_pool ? pool_find(cache_pool, address, block) : POOL_UNKNOWN;

    if (state == POOL_UNKNOWN)
        return NOT_OURS;
    if (state == POOL_LIVE && address - block->address < block->bytes)
        return VISIBLE;
    call_set(call, call->entry->target, NOWHERE);
    return GONE;
}

CUresult hook_block(struct hooked_call *call)
{
    const struct entry_point *entry = call->entry;
    uint64_t address = call_word(call, entry->target);
    struct pool_block block;

    if (look(call, &block) == VISIBLE) {
        if (!cache_range_is_valid(address, call_word(call, entry->bytes)))
            return CUDA_ERROR_INVALID_VALUE;
        if (entry->flags & ATTACHES)
            pool_forbid_reuse(cache_pool, address);
    }
    if (process.settings.deep && (entry->flags & ATTACHES))
        deep_use(address);
    return cache_forward(call);
}

CUresult hook_block_batch(struct hooked_call *call)
{
    const CUdeviceptr *addresses = call_pointer(call, 1);
    CUresult result = call_forward(call);

    for (size_t i = 0; cache_pool && result == CUDA_SUCCESS && i < call_word(call, 3); i++)
        pool_forbid_reuse(cache_pool, addresses[i]);
    return result;
}

/* The length must be zero or the whole allocation, which to the driver includes the padding. */
CUresult hook_attach_stream(struct hooked_call *call)
{
    struct pool_block block;

    if (look(call, &block) == VISIBLE && call_word(call, call->entry->bytes) == block.bytes)
        call_set(call, call->entry->bytes, 0);
    return hook_block(call);
}

CUresult hook_address_range(struct hooked_call *call)
{
    struct pool_block block;
    enum visibility seen = look(call, &block);
    CUresult result = call_forward(call);
    size_t *size = call_pointer(call, 2);

    if (result == CUDA_SUCCESS && seen == VISIBLE && size)
        *size = block.bytes;
    return result;
}

static CUresult ask(struct hooked_call *call, unsigned count, const CUpointer_attribute *attributes,
                    void *const *values)
{
    uint64_t address = call_word(call, call->entry->target);
    struct pool_block block;
    enum visibility seen = look(call, &block);
    CUresult result = call_forward(call);

    for (unsigned i = 0; result == CUDA_SUCCESS && seen != NOT_OURS && i < count; i++) {
        CUpointer_attribute attribute = attributes[i];
        uint64_t *value = values[i];

        if (seen == GONE) {
            if (attribute == CU_POINTER_ATTRIBUTE_HOST_POINTER && *value == NOWHERE)
                *value = address;
        } else if (attribute == CU_POINTER_ATTRIBUTE_RANGE_SIZE) {
            *value = block.bytes;
        } else if (attribute == CU_POINTER_ATTRIBUTE_BUFFER_ID ||
                   attribute == CU_POINTER_ATTRIBUTE_P2P_TOKENS) {
            /* MPI libraries tell allocations apart by these, so the next one needs its own. */
            pool_forbid_reuse(cache_pool, address);
        }
    }
    return result;
}

CUresult hook_pointer_attribute(struct hooked_call *call)
{
    return ask(call, 1, &(CUpointer_attribute){(CUpointer_attribute)call_word(call, 2)},
               (void *[]){call_pointer(call, 1)});
}

CUresult hook_pointer_attributes(struct hooked_call *call)
{
    return ask(call, (unsigned)call_word(call, 1), call_pointer(call, 2), call_pointer(call, 3));
}

CUresult hook_mem_info(struct hooked_call *call)
{
    size_t *free = call_pointer(call, 1), *total = call_pointer(call, 2);
    uint64_t start = recorder_now();
    CUresult result = call_forward(call);
    CUdevice device;

    calls_record_if_slow(call, API_QUERY, start, recorder_now());

    if (result == CUDA_SUCCESS && free && cache_pool &&
        driver.context_device(&device) == CUDA_SUCCESS) {
        *free += pool_idle_on(cache_pool, device);
        if (total && *free > *total)
            *free = *total;
    }
    return result;
}
