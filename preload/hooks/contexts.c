/* The making and ending of contexts. */
#include "preload/driver/contexts.h"

#include "collector/collector.h"
#include "collector/recording/recorder.h"
#include "preload/driver/driver.h"
#include "preload/pool/cache.h"

static CUresult create(struct call *call, bool is_primary)
{
    CUmoduleLoadingMode mode = CU_MODULE_LAZY_LOADING;
    uint64_t start = recorder_now();
    CUresult result = hook_retry(call);

    if (result == CUDA_SUCCESS &&
        contexts_add(*(CUcontext *)call_pointer(call, 1),
                     (CUdevice)call_word(call, call->entry->options), is_primary)) {
        driver.loading_mode(&mode);
        collector_span(SPAN_CONTEXT, start, "context",
                       mode == CU_MODULE_EAGER_LOADING ? SPAN_EAGER : 0);
    }
    return result;
}

CUresult hook_context_create(struct call *call)
{
    return create(call, false);
}

CUresult hook_context_retain(struct call *call)
{
    return create(call, true);
}

/* Until the pool has heard, no other thread may free a block that the driver has just ended. */
static CUresult end(struct call *call, uint64_t (*ended_id)(const struct call *call))
{
    if (cache_pool)
        pool_hold_releases(cache_pool);

    CUresult result = call_forward(call);
    uint64_t id = result == CUDA_SUCCESS ? ended_id(call) : 0;

    if (id) {
        cache_context_ended(id);
        recorder_write(&(struct record){RECORD_CONTEXT_END,
                                        .context_end = {.time = recorder_now(), .context = id}});
    }
    if (cache_pool)
        pool_allow_releases(cache_pool);
    return result;
}

static uint64_t destroyed_id(const struct call *call)
{
    return contexts_remove(call_pointer(call, 1));
}

static uint64_t reset_id(const struct call *call)
{
    return contexts_remove_primary((CUdevice)call_word(call, 1));
}

static uint64_t released_id(const struct call *call)
{
    unsigned flags;
    int is_active = 1;

    driver.primary_state((CUdevice)call_word(call, 1), &flags, &is_active);
    return is_active ? 0 : reset_id(call);
}

CUresult hook_context_destroy(struct call *call)
{
    return end(call, destroyed_id);
}

CUresult hook_context_release(struct call *call)
{
    return end(call, released_id);
}

CUresult hook_context_reset(struct call *call)
{
    return end(call, reset_id);
}

CUresult hook_context_share(struct call *call)
{
    contexts_note_sharing();
    return hook_retry(call);
}
