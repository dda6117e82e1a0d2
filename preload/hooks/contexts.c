/*
 * The making and ending of contexts. Both pass the interlock, so that the list of contexts stands
 * still for a thread that has closed it.
 */
#include "preload/driver/contexts.h"

#include "collector/collector.h"
#include "collector/recording/recorder.h"
#include "collector/recording/variables.h"
#include "preload/driver/driver.h"
#include "preload/driver/interlock.h"
#include "preload/hooks/hooks.h"
#include "preload/light/light.h"
#include "preload/light/timers.h"
#include "preload/pool/cache.h"

static CUresult create(struct hooked_call *call, bool is_primary)
{
    CUmoduleLoadingMode mode = CU_MODULE_LAZY_LOADING;
    uint64_t start = recorder_now();

    interlock_enter_submit();

    CUresult result = cache_forward(call);

    if (result == CUDA_SUCCESS &&
        contexts_add(*(CUcontext *)call_pointer(call, 1),
                     (CUdevice)call_word(call, call->entry->options), is_primary)) {
        variables_record_late();
        driver.loading_mode(&mode);
        collector_span(SPAN_CONTEXT, start, "context",
                       mode == CU_MODULE_EAGER_LOADING ? SPAN_EAGER : 0);
    }
    interlock_leave_submit();
    return result;
}

CUresult hook_context_create(struct hooked_call *call)
{
    contexts_expect_another();
    return create(call, false);
}

CUresult hook_context_retain(struct hooked_call *call)
{
    return create(call, true);
}

static void forget(uint64_t id)
{
    if (!id)
        return;
    timers_forget(id, NULL);
    cache_context_ended(id);
    recorder_write(&(struct record){RECORD_CONTEXT_END,
                                    .context_end = {.time = recorder_now(), .context = id}});
}

static void forget_primary(CUdevice device)
{
    for (uint64_t id; (id = contexts_remove_primary(device));)
        forget(id);
}

static void forget_primary_if_ended(CUdevice device)
{
    unsigned flags;
    int is_active = 1;

    driver.primary_state(device, &flags, &is_active);
    if (!is_active)
        forget_primary(device);
}

static CUresult destroy(struct hooked_call *call)
{
    CUresult result = call_forward(call);

    if (result == CUDA_SUCCESS)
        forget(contexts_remove(call_pointer(call, 1)));
    return result;
}

/* The context must be current, and stays so unless this was its last reference. */
static CUresult detach(struct hooked_call *call)
{
    uint64_t id = contexts_current_id();
    CUresult result = call_forward(call);

    if (result == CUDA_SUCCESS && contexts_current_id() != id)
        forget(contexts_remove(call_pointer(call, 1)));
    return result;
}

static CUresult release(struct hooked_call *call)
{
    CUresult result = call_forward(call);

    if (result == CUDA_SUCCESS)
        forget_primary_if_ended((CUdevice)call_word(call, 1));
    return result;
}

static CUresult reset(struct hooked_call *call)
{
    CUresult result = call_forward(call);

    if (result == CUDA_SUCCESS)
        forget_primary((CUdevice)call_word(call, 1));
    return result;
}

/* A green context holds a reference to its device's primary one, and that may be the last. */
static CUresult destroy_green(struct hooked_call *call)
{
    CUcontext context = NULL;
    int devices = 0;

    if (driver.context_of_green && call_pointer(call, 1))
        driver.context_of_green(&context, call_pointer(call, 1));

    CUresult result = call_forward(call);

    if (result != CUDA_SUCCESS)
        return result;
    timers_forget(0, context);
    contexts_retire(context);
    driver.device_count(&devices);
    for (CUdevice device = 0; device < devices; device++)
        forget_primary_if_ended(device);
    return result;
}

static CUresult end(struct hooked_call *call,
                    CUresult (*forward_and_forget)(struct hooked_call *call))
{
    light_before_context_end();
    interlock_enter_submit();
    if (cache_pool)
        pool_pause_releases(cache_pool);

    CUresult result = forward_and_forget(call);

    /* The pool may hold blocks of a context that ended without being on the list. */
    if (!contexts_are_all_known()) {
        cache_abandon();
        timers_forget(0, NULL);
    }
    if (cache_pool)
        pool_resume_releases(cache_pool);
    interlock_leave_submit();
    light_after_context_end();
    return result;
}

CUresult hook_context_destroy(struct hooked_call *call)
{
    return end(call, destroy);
}

CUresult hook_context_detach(struct hooked_call *call)
{
    return end(call, detach);
}

CUresult hook_green_context_destroy(struct hooked_call *call)
{
    return end(call, destroy_green);
}

CUresult hook_context_release(struct hooked_call *call)
{
    return end(call, release);
}

CUresult hook_context_reset(struct hooked_call *call)
{
    return end(call, reset);
}

CUresult hook_green_context_create(struct hooked_call *call)
{
    contexts_expect_another();
    return hook_context_share(call);
}

CUresult hook_context_share(struct hooked_call *call)
{
    contexts_note_sharing();
    return cache_forward(call);
}
