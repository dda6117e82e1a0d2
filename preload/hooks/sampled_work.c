#include "preload/hooks/sampled_work.h"

#include "collector/recording/recorder.h"
#include "common/util/heat.h"
#include "preload/light/light.h"
#include "preload/pool/cache.h"

#include <string.h>

static bool is_named(const struct hooked_call *call, const char *prefix)
{
    return strncmp(call->entry->name, prefix, strlen(prefix)) == 0;
}

/* Address 0 stands for an array. */
static void read_places(struct light_work *work, struct copy_end *target, struct copy_end *source,
                        uint64_t bytes)
{
    enum memory_place to = place_of_end(target), from = place_of_end(source);

    work->bytes = bytes;
    work->direction = from <= PINNED ? (to <= PINNED ? COPY_HTOH : COPY_HTOD)
                                     : (to <= PINNED ? COPY_DTOH : COPY_DTOD);
    if (to == ON_HOST || from == ON_HOST)
        work->host = HOST_PAGEABLE;
    else if (to == PINNED || from == PINNED)
        work->host = HOST_PINNED;
    else if ((target->address && to == ELSEWHERE) || (source->address && from == ELSEWHERE))
        work->host = HOST_MANAGED;
    if (to == ON_DEVICE && from == ON_DEVICE && target->device != source->device) {
        work->direction = COPY_PEER;
        work->source_device = (uint8_t)source->device;
        work->target_device = (uint8_t)target->device;
    }
}

static void read_ends(struct light_work *work, uint64_t target, uint64_t source, uint64_t bytes)
{
    read_places(work, &(struct copy_end){target}, &(struct copy_end){source}, bytes);
}

#define END(copy, end)                                                                             \
    ((copy)->end##MemoryType == CU_MEMORYTYPE_ARRAY  ? 0                                           \
     : (copy)->end##MemoryType == CU_MEMORYTYPE_HOST ? (uintptr_t)(copy)->end##Host                \
                                                     : (copy)->end##Device)

/* The 3D copies, from cuMemcpy3DBatchAsync on, that name each end by an operand. */
static bool read_operands(const void *operations, size_t index, struct light_work *work)
{
#if CUDA_VERSION >= 12080
    const CUDA_MEMCPY3D_BATCH_OP *copy = (const CUDA_MEMCPY3D_BATCH_OP *)operations + index;

    /* An array's extent is in elements, whose size only the array knows. */
    if (copy->dst.type != CU_MEMCPY_OPERAND_TYPE_POINTER ||
        copy->src.type != CU_MEMCPY_OPERAND_TYPE_POINTER)
        return false;
    read_ends(work, copy->dst.op.ptr.ptr, copy->src.op.ptr.ptr,
              copy->extent.width * copy->extent.height * copy->extent.depth);
    return true;
#else
    return (void)operations, (void)index, (void)work, false;
#endif
}

static size_t count_copies(const struct hooked_call *call)
{
    if (!(call->entry->flags & OPAQUE))
        return 1;
    if (is_named(call, "cuMemcpyBatch"))
        return call_word(call, 1) && call_word(call, 2) && call_word(call, 3) ? call_word(call, 4)
                                                                              : 0;
    if (is_named(call, "cuMemcpy3DBatch"))
        return call_word(call, 2) ? call_word(call, 1) : 0;
    return call_word(call, 1) != 0;
}

static bool read_opaque(const struct hooked_call *call, size_t index, struct light_work *work)
{
    const CUDA_MEMCPY2D *flat = call_pointer(call, 1);
    const CUDA_MEMCPY3D *solid = call_pointer(call, 1);
    const CUDA_MEMCPY3D_PEER *peer = call_pointer(call, 1);

    if (is_named(call, "cuMemcpy3DBatch"))
        return read_operands(call_pointer(call, 2), index, work);
    if (is_named(call, "cuMemcpy3DWith"))
        return read_operands(call_pointer(call, 1), 0, work);
    if (is_named(call, "cuMemcpyBatch"))
        read_ends(work, ((const CUdeviceptr *)call_pointer(call, 1))[index],
                  ((const CUdeviceptr *)call_pointer(call, 2))[index],
                  ((const size_t *)call_pointer(call, 3))[index]);
    else if (is_named(call, "cuMemcpy2D"))
        read_ends(work, END(flat, dst), END(flat, src), flat->WidthInBytes * flat->Height);
    else if (is_named(call, "cuMemcpy3DPeer"))
        read_ends(work, END(peer, dst), END(peer, src),
                  peer->WidthInBytes * peer->Height * peer->Depth);
    else if (is_named(call, "cuMemcpy3D"))
        read_ends(work, END(solid, dst), END(solid, src),
                  solid->WidthInBytes * solid->Height * solid->Depth);
    else
        return false;
    return true;
}

static bool read_copy(const struct hooked_call *call, const struct submitted *ends, size_t index,
                      struct light_work *work)
{
    const struct entry_point *entry = call->entry;

    if (entry->flags & OPAQUE)
        return read_opaque(call, index, work);
    if (entry->api == API_MEMSET) {
        work->direction = COPY_SET;
        work->bytes = entry->element * (entry->bytes ? call_word(call, entry->bytes)
                                                     : call_word(call, 4) * call_word(call, 5));
    } else {
        read_places(work, ends->target, ends->source, call_word(call, entry->bytes));
    }
    return true;
}

/* Reads the copies from `*next` on that go the same way as one. Returns how many are unreadable. */
static size_t read_part(const struct hooked_call *call, const struct submitted *ends, size_t *next,
                        struct light_work *part)
{
    size_t count = count_copies(call), unreadable = 0;

    for (; *next < count; ++*next) {
        struct light_work copy = {0};

        if (!read_copy(call, ends, *next, &copy)) {
            unreadable++;
            continue;
        }
        if (part->count && (copy.direction != part->direction || copy.host != part->host ||
                            copy.source_device != part->source_device ||
                            copy.target_device != part->target_device))
            break;
        part->direction = copy.direction;
        part->host = copy.host;
        part->source_device = copy.source_device;
        part->target_device = copy.target_device;
        part->bytes += copy.bytes;
        part->count += copy.bytes > 0;
    }
    if (part->count == 1)
        part->count = 0;
    return unreadable;
}

/* A small upload from pageable memory returns once it is staged, so it does not count. */
static bool blocks(const struct hooked_call *call, const struct light_work *copy)
{
    if (copy->direction == COPY_DTOH)
        return copy->host == HOST_PAGEABLE || !call->entry->stream;
    return copy->direction == COPY_HTOD && copy->host == HOST_PINNED && !call->entry->stream;
}

HOT static CUresult forward(struct hooked_call *call, struct light_call *light)
{
    light_before(light);

    CUresult result = cache_forward(call);

    light_after(light, result);
    return result;
}

static CUresult submit_copies(struct hooked_call *call, const struct submitted *ends,
                              struct light_call *light)
{
    size_t next = 0, unreadable = read_part(call, ends, &next, &light->work);

    light->work.blocks = blocks(call, &light->work);

    /* The driver does nothing for an empty copy. */
    CUresult result = light->work.bytes ? forward(call, light) : cache_forward(call);

    while (result == CUDA_SUCCESS && next < count_copies(call)) {
        struct light_work part = {0};

        unreadable += read_part(call, ends, &next, &part);
        if (part.bytes)
            light_add_part(light, &part);
    }
    if (result == CUDA_SUCCESS && unreadable)
        recorder_progress()->lost[LOSS_GPU] += unreadable;
    return result;
}

HOT CUresult sampled_work_submit(struct hooked_call *call, const struct origin *origin,
                                 const struct submitted *work)
{
    enum api api = call->entry->api;
    struct light_call light = {.work = {.called = origin->time,
                                        .stack = origin->stack,
                                        .scope = origin->scope,
                                        .thread = origin->thread,
                                        .product = origin->product & ~PRODUCT_IS_NEW,
                                        .opens_product = origin->product & PRODUCT_IS_NEW,
                                        .is_stack_likely = origin->is_stack_likely,
                                        .is_on_legacy_stream = origin->is_on_legacy_stream},
                               .stream = call_stream(call)};

    if (work && (api == API_MEMCPY || api == API_MEMCPY_ASYNC || api == API_MEMSET)) {
        light.work.kind = LIGHT_COPY;
        return submit_copies(call, work, &light);
    }
    if (work) {
        light.launch = work->launch;
        light.stream = work->stream;
        light.may_start_early = work->may_start_early;
    } else if (is_named(call, "cuGraphLaunch")) {
        light.work.kind = LIGHT_GRAPH;
        light.launch.handle = call_pointer(call, 1);
    } else {
        return cache_forward(call);
    }
    return forward(call, &light);
}
