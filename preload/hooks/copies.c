/* Copies, memsets and explicit waits. */
#include "preload/deep/copies.h"
#include "collector/annotations/ranges.h"
#include "collector/recording/recorder.h"
#include "collector/recording/window.h"
#include "collector/stacks/stack.h"
#include "common/util/heat.h"
#include "preload/deep/sampled_copies.h"
#include "preload/deep/uses.h"
#include "preload/driver/driver.h"
#include "preload/hooks/hooks.h"
#include "preload/hooks/submit.h"
#include "preload/light/light.h"
#include "preload/pool/cache.h"

#include <string.h>

COLD static void note_uses(const struct hooked_call *call)
{
    if (call->entry->flags & OPAQUE)
        deep_use_unknown();
    deep_use(call_word(call, call->entry->target));
    deep_use(call_word(call, call->entry->source));
}

HOT CUresult hook_copy(struct hooked_call *call)
{
    const struct entry_point *entry = call->entry;
    uint64_t target = call_word(call, entry->target), source = call_word(call, entry->source);
    uint64_t bytes = call_word(call, entry->bytes) * (entry->element ? entry->element : 1);
    bool is_deep = process.settings.deep;

    if (!cache_range_is_valid(target, bytes) || !cache_range_is_valid(source, bytes))
        return CUDA_ERROR_INVALID_VALUE;
    if (process.settings.level < 2)
        return submit(call, NULL, NULL);
    if (is_deep)
        note_uses(call);

    struct origin origin = submit_origin(call_stream(call));
    struct deep_copy deep = {0};

    if (origin.is_hidden || entry->api == API_MEMSET)
        return submit(call, &origin, NULL);

    uint64_t entered = origin.time;

    origin.stack = stack_capture();
    origin.time = recorder_now();
    if (is_deep)
        deep = deep_before_copy(target, source, bytes, call_stream(call), entry->stream);

    CUresult result = submit(call, &origin, NULL);

    if (result != CUDA_SUCCESS)
        return result;

    uint64_t end = recorder_now();

    if (!entry->stream)
        sampled_after_wait();
    if (!(entry->flags & OPAQUE))
        sampled_after_copy(target, source, bytes, origin.stack, entry->stream);
    recorder_write(&(struct record){RECORD_CALL,
                                    .call = {.time = origin.time,
                                             .duration = end - origin.time - deep.spent_ns,
                                             .api = entry->api,
                                             .stack = origin.stack,
                                             .thread = thread_id(),
                                             .scope = origin.scope,
                                             .bytes = bytes,
                                             .target = target,
                                             .source = source,
                                             .own = origin.time - entered + recorder_now() - end}});
    if (is_deep)
        deep_after_copy(&deep, origin.stack);
    return result;
}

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
