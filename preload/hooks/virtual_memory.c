/*
 * cuMemCreate and its kin. The memory lasts until its handle is released and its last mapping is
 * gone, and programs often release the handle straight after mapping it.
 *
 * Once the driver has released a handle or a mapping, another thread can get the same value. So
 * both are looked up before the call that ends them.
 */
#include "collector/recording/recorder.h"
#include "common/util/address_tree.h"
#include "common/util/lock.h"
#include "preload/deep/copies.h"
#include "preload/hooks/allocations.h"
#include "preload/hooks/hooks.h"
#include "preload/pool/cache.h"

#include <stdlib.h>

struct physical_memory {
    struct address_range handle; /* a range of one */
    uint64_t id;                 /* unlike the handle, never used again */
    _Atomic uint64_t references; /* the program's, its mappings', and calls' in progress */
};

struct memory_mapping {
    struct address_range range;
    struct physical_memory *memory;
};

static struct lock lock;
static struct address_tree handles, mappings;
static _Atomic uint64_t last_id;

/* A change that cannot be noted may cost a free its record. */
static bool take_lock(void)
{
    if (lock_take(&lock))
        return true;
    recorder_progress()->lost[LOSS_MEMORY]++;
    return false;
}

/* Memory at 0 references is about to leave the tree, and must not be brought back. */
static bool add_reference(struct physical_memory *memory)
{
    uint64_t count = memory->references;

    while (count && !atomic_compare_exchange_weak(&memory->references, &count, count + 1))
        continue;
    return count;
}

static struct physical_memory *refer_to(uint64_t handle)
{
    if (!take_lock())
        return NULL;

    struct physical_memory *memory = address_tree_find(&handles, handle, 1);

    if (memory && !add_reference(memory))
        memory = NULL;
    lock_release(&lock);
    return memory;
}

static void drop_references(struct physical_memory *memory, uint64_t count, uint64_t start)
{
    if (atomic_fetch_sub(&memory->references, count) != count)
        return;
    allocations_freed(API_MEM_RELEASE, memory->id, 0, start, recorder_now());
    if (!take_lock())
        return;
    if (address_tree_find(&handles, memory->handle.start, 1) == memory)
        address_tree_remove(&handles, &memory->handle);
    lock_release(&lock);
    free(memory);
}

static void add_handle(uint64_t handle, uint64_t id)
{
    struct physical_memory *memory = malloc(sizeof *memory);

    if (!memory || !take_lock()) {
        free(memory);
        return;
    }
    *memory = (struct physical_memory){{.start = handle, .size = 1}, id, 1};
    /* Older memory that had this handle lives on through its mappings. */
    address_tree_cut(&handles, handle, 1);
    address_tree_insert(&handles, &memory->handle);
    lock_release(&lock);
}

/* Takes over the mapping and its reference, whether or not it can be added. */
static void add_mapping(struct memory_mapping *mapping)
{
    bool is_added = false;

    if (take_lock()) {
        is_added = address_tree_insert(&mappings, &mapping->range);
        lock_release(&lock);
    }
    if (is_added)
        return;
    drop_references(mapping->memory, 1, recorder_now());
    free(mapping);
}

CUresult hook_mem_create(struct hooked_call *call)
{
    const CUmemAllocationProp *properties = call_pointer(call, 3);
    const CUmemGenericAllocationHandle *handle = call_pointer(call, 1);
    bool on_device = !properties || properties->location.type == CU_MEM_LOCATION_TYPE_DEVICE;
    struct record record = allocations_begin(
        API_MEM_CREATE, on_device ? MEMORY_DEVICE : MEMORY_PINNED, call_word(call, 2));
    CUresult result = allocations_forward(&record, call);

    if (properties && on_device && (unsigned)properties->location.id < TRACE_MAX_DEVICES)
        record.alloc.device = (uint64_t)properties->location.id;
    if (result == CUDA_SUCCESS) {
        record.alloc.address = ADDRESS_IS_HANDLE | ++last_id;
        add_handle(*handle, record.alloc.address);
    }
    allocations_end(&record, result);
    return result;
}

CUresult hook_mem_retain(struct hooked_call *call)
{
    CUresult result = call_forward(call);

    if (result != CUDA_SUCCESS || !take_lock())
        return result;

    struct memory_mapping *mapping = address_tree_find(&mappings, call_word(call, 2), 1);

    if (mapping)
        mapping->memory->references++;
    lock_release(&lock);
    return result;
}

CUresult hook_mem_release(struct hooked_call *call)
{
    uint64_t start = recorder_now();
    struct physical_memory *memory = refer_to(call_word(call, 1));
    CUresult result = call_forward(call);

    /* This call's own reference, and after a success the program's too. */
    if (memory)
        drop_references(memory, result == CUDA_SUCCESS ? 2 : 1, start);
    return result;
}

CUresult hook_mem_map(struct hooked_call *call)
{
    uint64_t address = call_word(call, 1), bytes = call_word(call, 2);
    CUresult result = cache_forward(call);

    if (result != CUDA_SUCCESS)
        return result;

    struct memory_mapping *mapping = malloc(sizeof *mapping);
    struct physical_memory *memory = mapping ? refer_to(call_word(call, 4)) : NULL;

    if (memory) {
        *mapping = (struct memory_mapping){{.start = address, .size = bytes}, memory};
        add_mapping(mapping);
    } else {
        free(mapping);
    }
    if (process.settings.deep)
        deep_forget_uploads(address, bytes);
    return result;
}

CUresult hook_mem_unmap(struct hooked_call *call)
{
    uint64_t start = recorder_now();
    struct address_range *removed = NULL;

    if (take_lock()) {
        removed = address_tree_cut(&mappings, call_word(call, 1), call_word(call, 2));
        lock_release(&lock);
    }

    CUresult result = call_forward(call);

    while (removed) {
        struct memory_mapping *mapping = (struct memory_mapping *)removed;

        removed = removed->next_removed;
        if (result != CUDA_SUCCESS) {
            add_mapping(mapping);
            continue;
        }
        drop_references(mapping->memory, 1, start);
        free(mapping);
    }
    return result;
}
