/*
 * cuMemCreate and its kin. The memory lasts until its handle is released and its last mapping is
 * gone, and programs often release the handle straight after mapping it.
 */
#include "collector/recording/recorder.h"
#include "common/util/overlap.h"
#include "preload/deep/copies.h"
#include "preload/hooks/allocations.h"

#include <pthread.h>
#include <search.h>
#include <stdlib.h>

/* Both kinds of node are ranges; a handle is a range of one. */
struct node {
    uint64_t start, size;
    uint64_t references; /* of a handle */
    uint64_t id;         /* of a handle: the driver reuses a released one's value */
    struct node *handle; /* of a mapping */
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static void *handles, *mappings;
static _Atomic uint64_t last_id;

static int compare(const void *left, const void *right)
{
    const struct node *a = left, *b = right;

    return overlap_order(a->start, a->size, b->start, b->size);
}

static struct node *find(void *const *tree, uint64_t start, uint64_t size)
{
    struct node **found = tfind(&(struct node){.start = start, .size = size}, tree, compare);

    return found ? *found : NULL;
}

static bool insert(void **tree, struct node value)
{
    struct node *node = malloc(sizeof *node), **found = NULL;

    if (node) {
        *node = value;
        found = tsearch(node, tree, compare);
    }
    if (found && *found == node)
        return true;
    free(node);
    return false;
}

static void forget_value(struct node *handle)
{
    if (find(&handles, handle->start, 1) == handle)
        tdelete(handle, &handles, compare);
}

static void drop_reference(struct node *handle, uint64_t start)
{
    if (--handle->references)
        return;
    allocations_freed(API_MEM_RELEASE, handle->id, 0, start, recorder_now());
    forget_value(handle);
    free(handle);
}

CUresult hook_mem_create(struct call *call)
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
        pthread_mutex_lock(&lock);

        struct node *stale = find(&handles, *handle, 1);

        if (stale)
            forget_value(stale);
        insert(&handles, (struct node){*handle, 1, 1, record.alloc.address, NULL});
        pthread_mutex_unlock(&lock);
    }
    allocations_end(&record, result);
    return result;
}

CUresult hook_mem_retain(struct call *call)
{
    pthread_mutex_lock(&lock);

    CUresult result = call_forward(call);
    struct node *mapping = result == CUDA_SUCCESS ? find(&mappings, call_word(call, 2), 1) : NULL;

    if (mapping)
        mapping->handle->references++;
    pthread_mutex_unlock(&lock);
    return result;
}

CUresult hook_mem_release(struct call *call)
{
    uint64_t start = recorder_now();

    pthread_mutex_lock(&lock);

    CUresult result = call_forward(call);
    struct node *handle = result == CUDA_SUCCESS ? find(&handles, call_word(call, 1), 1) : NULL;

    if (handle)
        drop_reference(handle, start);
    pthread_mutex_unlock(&lock);
    return result;
}

CUresult hook_mem_map(struct call *call)
{
    CUresult result = hook_retry(call);

    pthread_mutex_lock(&lock);

    struct node *handle = result == CUDA_SUCCESS ? find(&handles, call_word(call, 4), 1) : NULL;

    if (handle &&
        insert(&mappings, (struct node){call_word(call, 1), call_word(call, 2), .handle = handle}))
        handle->references++;
    pthread_mutex_unlock(&lock);
    if (result == CUDA_SUCCESS && process.settings.deep)
        deep_forget_uploads(call_word(call, 1), call_word(call, 2));
    return result;
}

CUresult hook_mem_unmap(struct call *call)
{
    uint64_t start = recorder_now();
    struct node *mapping;

    pthread_mutex_lock(&lock);

    CUresult result = call_forward(call);

    while (result == CUDA_SUCCESS &&
           (mapping = find(&mappings, call_word(call, 1), call_word(call, 2)))) {
        tdelete(mapping, &mappings, compare);
        drop_reference(mapping->handle, start);
        free(mapping);
    }
    pthread_mutex_unlock(&lock);
    return result;
}
