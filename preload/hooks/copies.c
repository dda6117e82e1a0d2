/* Copies and memsets. */
#include "preload/deep/copies.h"
#include "collector/recording/recorder.h"
#include "collector/stacks/stack.h"
#include "common/util/heat.h"
#include "preload/deep/places.h"
#include "preload/deep/sampled_copies.h"
#include "preload/deep/uses.h"
#include "preload/hooks/hooks.h"
#include "preload/hooks/submit.h"

struct plain_copy {
    struct copy_end target, source;
    uint64_t bytes;
};

COLD static void note_uses(const struct hooked_call *call)
{
    if (call->entry->flags & OPAQUE)
        deep_use_unknown();
    deep_use(call_word(call, call->entry->target));
    deep_use(call_word(call, call->entry->source));
}

static CUresult submit_copy(struct hooked_call *call, const struct origin *origin,
                            struct plain_copy *plain)
{
    return submit(call, origin,
                  &(struct submitted){.target = &plain->target, .source = &plain->source});
}

HOT static CUresult record_copy(struct hooked_call *call, struct origin *origin,
                                struct plain_copy *plain)
{
    const struct entry_point *entry = call->entry;
    uint64_t target = plain->target.address, source = plain->source.address, bytes = plain->bytes;
    uint64_t entered = origin->time;
    bool is_deep = process.settings.deep;
    struct deep_copy deep = {0};

    origin->stack = stack_capture();
    origin->time = recorder_now();
    if (is_deep)
        deep = deep_before_copy(target, source, bytes, call_stream(call), entry->stream);

    CUresult result = submit_copy(call, origin, plain);

    if (result != CUDA_SUCCESS)
        return result;

    uint64_t end = recorder_now();

    if (!entry->stream)
        sampled_after_wait();
    if (!(entry->flags & OPAQUE))
        sampled_after_copy(&plain->target, &plain->source, bytes, origin->stack, entry->stream);
    recorder_write(&(struct record){
        RECORD_CALL, .call = {.time = origin->time,
                              .duration = end - origin->time - deep.spent_ns,
                              .api = entry->api,
                              .stack = origin->stack,
                              .thread = thread_id(),
                              .scope = origin->scope,
                              .bytes = bytes,
                              .target = target,
                              .source = source,
                              .own = origin->time - entered + recorder_now() - end}});
    if (is_deep)
        deep_after_copy(&deep, origin->stack);
    return result;
}

HOT CUresult hook_copy(struct hooked_call *call)
{
    const struct entry_point *entry = call->entry;
    struct plain_copy plain = {{call_word(call, entry->target)},
                               {call_word(call, entry->source)},
                               call_word(call, entry->bytes) *
                                   (entry->element ? entry->element : 1)};

    if (!place_holds(&plain.target, plain.bytes) || !place_holds(&plain.source, plain.bytes))
        return CUDA_ERROR_INVALID_VALUE;
    if (process.settings.level < 2)
        return submit(call, NULL, NULL);
    if (process.settings.deep)
        note_uses(call);

    struct origin origin;

    submit_origin(&origin, call_stream(call));
    if (origin.is_hidden)
        return submit(call, &origin, NULL);
    return entry->api == API_MEMSET ? submit_copy(call, &origin, &plain)
                                    : record_copy(call, &origin, &plain);
}
