/* Explicit waits for the GPU. */
#include "collector/annotations/ranges.h"
#include "collector/recording/recorder.h"
#include "collector/recording/thread.h"
#include "collector/recording/window.h"
#include "collector/stacks/stack.h"
#include "preload/deep/sampled_copies.h"
#include "preload/driver/driver.h"
#include "preload/hooks/hooks.h"
#include "preload/light/light.h"
#include "preload/pool/cache.h"

#include <string.h>

/* From CUDA 13 a wait may name a context, which need not be the current one. */
static void note_wait(const struct hooked_call *call, uint64_t start)
{
    CUcontext named = strstr(call->entry->name, "_v2") ? call_pointer(call, 1) : NULL, current;

    if (call->entry->api == API_STREAM_SYNC)
        light_note_wait(false, call_resolve_stream(call, call_pointer(call, 1)), start);
    else if (call->entry->api == API_DEVICE_SYNC &&
             (!named || (driver.context_current(&current) == CUDA_SUCCESS && current == named)))
        light_note_wait(true, NULL, start);
}

CUresult hook_wait(struct hooked_call *call)
{
    if (call->entry->api == API_STREAM_SYNC)
        cache_fill_while_busy(call_resolve_stream(call, call_pointer(call, 1)));
    if (process.settings.level < 2)
        return call_forward(call);

    uint64_t entered = recorder_now();

    if (!window_is_open(entered))
        return call_forward(call);

    /* Before the wait, while the GPU is still busy; after it, the GPU would idle meanwhile. */
    uint32_t stack = stack_capture();
    uint64_t start = recorder_now();
    CUresult result = call_forward(call);

    if (result == CUDA_SUCCESS && light_is_on())
        note_wait(call, start);
    recorder_write(&(struct record){RECORD_CALL, .call = {.time = start,
                                                          .duration = recorder_now() - start,
                                                          .api = call->entry->api,
                                                          .stack = stack,
                                                          .thread = thread_id(),
                                                          .scope = ranges_current_scope(),
                                                          .own = start - entered}});
    sampled_after_wait();
    return result;
}
