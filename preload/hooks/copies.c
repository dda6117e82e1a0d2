/* Copies and memsets. */
#include "preload/deep/copies.h"
#include "collector/recording/hash.h"
#include "collector/recording/recorder.h"
#include "collector/recording/trail.h"
#include "collector/stacks/stack.h"
#include "common/util/heat.h"
#include "preload/deep/places.h"
#include "preload/deep/sampled_copies.h"
#include "preload/deep/uses.h"
#include "preload/driver/contexts.h"
#include "preload/hooks/hooks.h"
#include "preload/hooks/submit.h"
#include "preload/light/light.h"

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

/* Without CUPTI, a copy is recorded like the last with the same stack, size and kinds of end. */
HOT static CUresult submit_copy(struct hooked_call *call, const struct origin *origin,
                                struct plain_copy *plain)
{
    const struct entry_point *entry = call->entry;
    uint64_t bytes = plain->bytes;

    if (!bytes || !light_is_on())
        return submit(call, origin, NULL);

    struct {
        const struct entry_point *entry;
        CUstream stream;
        CUcontext context;
        uint64_t bytes, stack;
        int places[2], devices[2];
    } parts = {entry, call_stream(call), contexts_current_of_several(), bytes, origin->stack};

    for (size_t i = 0; entry->api != API_MEMSET && i < 2; i++) {
        struct copy_end *end = i ? &plain->source : &plain->target;

        parts.places[i] = (int)place_of_end(end);
        parts.devices[i] = end->device;
    }

    uint64_t key = hash_bytes(&parts, sizeof parts, 0);
    struct light_usual *usual = trail_follow(key);
    CUresult result;

    if (usual && submit_repeat(call, origin, usual, parts.stream, bytes, &result))
        return result;

    struct repeatable copy = {0};

    result = submit(call, origin, &copy);
    if (!usual && copy.usual.era)
        usual = trail_add(key);
    if (usual)
        *usual = copy.usual;
    return result;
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
