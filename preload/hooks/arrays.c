/* CUDA arrays. They are never pooled, and count by their elements: the driver hides its padding. */
#include "collector/recording/note.h"
#include "collector/recording/recorder.h"
#include "preload/driver/contexts.h"
#include "preload/hooks/allocations.h"
#include "preload/hooks/hooks.h"
#include "preload/pool/cache.h"

enum { COMPRESSED_SIDE = 4, MOST_LEVELS = 64 };

/* Formats go by value, since older headers lack the later ones. */
static const struct array_format {
    unsigned first, last;
    unsigned bits; /* of an element, with all its planes */
    enum { WHOLE, PER_CHANNEL, COMPRESSED } kind;
} formats[] = {
    {0x01, 0x01, 8, PER_CHANNEL},  /* UNSIGNED_INT8 */
    {0x02, 0x02, 16, PER_CHANNEL}, /* UNSIGNED_INT16 */
    {0x03, 0x03, 32, PER_CHANNEL}, /* UNSIGNED_INT32 */
    {0x08, 0x08, 8, PER_CHANNEL},  /* SIGNED_INT8 */
    {0x09, 0x09, 16, PER_CHANNEL}, /* SIGNED_INT16 */
    {0x0a, 0x0a, 32, PER_CHANNEL}, /* SIGNED_INT32 */
    {0x10, 0x10, 16, PER_CHANNEL}, /* HALF */
    {0x20, 0x20, 32, PER_CHANNEL}, /* FLOAT */
    {0x50, 0x50, 32},              /* UNORM_INT_101010_2 */
    {0x51, 0x51, 16},              /* UINT8_PACKED_422 */
    {0x52, 0x52, 32},              /* UINT8_PACKED_444 */
    {0x53, 0x53, 12},              /* UINT8_SEMIPLANAR_420 */
    {0x54, 0x54, 24},              /* UINT16_SEMIPLANAR_420 */
    {0x55, 0x55, 16},              /* UINT8_SEMIPLANAR_422 */
    {0x56, 0x56, 32},              /* UINT16_SEMIPLANAR_422 */
    {0x57, 0x57, 24},              /* UINT8_SEMIPLANAR_444 */
    {0x58, 0x58, 48},              /* UINT16_SEMIPLANAR_444 */
    {0x59, 0x59, 12},              /* UINT8_PLANAR_420 */
    {0x5a, 0x5a, 24},              /* UINT16_PLANAR_420 */
    {0x5b, 0x5b, 16},              /* UINT8_PLANAR_422 */
    {0x5c, 0x5c, 32},              /* UINT16_PLANAR_422 */
    {0x5d, 0x5d, 24},              /* UINT8_PLANAR_444 */
    {0x5e, 0x5e, 48},              /* UINT16_PLANAR_444 */
    {0x91, 0x92, 4, COMPRESSED},   /* BC1 */
    {0x93, 0x96, 8, COMPRESSED},   /* BC2, BC3 */
    {0x97, 0x98, 4, COMPRESSED},   /* BC4 */
    {0x99, 0x9e, 8, COMPRESSED},   /* BC5 to BC7 */
    {0x9f, 0xa1, 24},              /* P010, P016 */
    {0xa2, 0xa2, 16},              /* NV16 */
    {0xa3, 0xa4, 32},              /* P210, P216 */
    {0xa5, 0xa5, 16},              /* YUY2 */
    {0xa6, 0xa9, 32},              /* Y210, Y216, AYUV, Y410 */
    {0xb0, 0xb0, 12},              /* NV12 */
    {0xb1, 0xb1, 64},              /* Y416 */
    {0xb2, 0xb2, 24},              /* Y444_PLANAR8 */
    {0xb3, 0xb3, 48},              /* Y444_PLANAR10 */
    {0xb4, 0xb4, 24},              /* YUV444_8bit_SemiPlanar */
    {0xb5, 0xb5, 48},              /* YUV444_16bit_SemiPlanar */
    {0xc0, 0xc2, 8, PER_CHANNEL},  /* UNORM_INT8 */
    {0xc3, 0xc5, 16, PER_CHANNEL}, /* UNORM_INT16 */
    {0xc6, 0xc8, 8, PER_CHANNEL},  /* SNORM_INT8 */
    {0xc9, 0xcb, 16, PER_CHANNEL}, /* SNORM_INT16 */
};

static const struct array_format *find_format(unsigned value)
{
    for (size_t i = 0; i < sizeof formats / sizeof *formats; i++)
        if (value >= formats[i].first && value <= formats[i].last)
            return &formats[i];
    return NULL;
}

static uint64_t side_at(uint64_t side, unsigned level, unsigned multiple)
{
    side = side >> level ? side >> level : 1;
    return (side + multiple - 1) / multiple * multiple;
}

static uint64_t bytes_of(const CUDA_ARRAY3D_DESCRIPTOR *shape, const struct array_format *format,
                         unsigned levels)
{
    bool has_layers = shape->Flags & (CUDA_ARRAY3D_LAYERED | CUDA_ARRAY3D_CUBEMAP);
    unsigned multiple = format->kind == COMPRESSED ? COMPRESSED_SIDE : 1;
    uint64_t sides = shape->Width | shape->Height | (has_layers ? 0 : shape->Depth), elements = 0;

    /* The driver makes at least one level, and none after the one of a single element. */
    for (unsigned level = 0; !level || (level < levels && level < MOST_LEVELS && sides >> level);
         level++)
        elements += side_at(shape->Width, level, multiple) *
                    side_at(shape->Height, level, multiple) *
                    side_at(shape->Depth, has_layers ? 0 : level, 1);
    return elements * format->bits * (format->kind == PER_CHANNEL ? shape->NumChannels : 1) / 8;
}

static CUresult create_uncounted(struct hooked_call *call, unsigned format)
{
    static atomic_bool is_noted;
    CUresult result = cache_forward(call);

    if (result != CUDA_SUCCESS)
        return result;
    recorder_progress()->lost[LOSS_MEMORY]++;
    if (!atomic_exchange(&is_noted, true))
        note_write(NOTE_OTHER, "CUDA arrays of format 0x%x have no known size, and are not counted",
                   format);
    return result;
}

static CUresult create(struct hooked_call *call, const CUDA_ARRAY3D_DESCRIPTOR *shape,
                       unsigned levels)
{
    /* These get their memory from cuMemCreate, where it is counted. */
    if (!shape || (shape->Flags & (CUDA_ARRAY3D_SPARSE | CUDA_ARRAY3D_DEFERRED_MAPPING)))
        return cache_forward(call);

    const struct array_format *format = find_format(shape->Format);

    if (!format)
        return create_uncounted(call, shape->Format);

    struct known_context context = contexts_current();
    struct record record =
        allocations_begin(API_MALLOC_ARRAY, MEMORY_DEVICE, bytes_of(shape, format, levels));
    CUresult result = allocations_forward(&record, call);

    if (result == CUDA_SUCCESS)
        record.alloc.address = ADDRESS_IS_ARRAY | (uintptr_t) * (CUarray *)call_pointer(call, 1);
    record.alloc.context = context.id;
    record.alloc.device = (uint64_t)context.device;
    allocations_end(&record, result);
    return result;
}

CUresult hook_array_create(struct hooked_call *call)
{
    const CUDA_ARRAY_DESCRIPTOR *flat = call_pointer(call, 2);

    if (!flat)
        return call_forward(call);
    return create(call,
                  &(CUDA_ARRAY3D_DESCRIPTOR){.Width = flat->Width,
                                             .Height = flat->Height,
                                             .Format = flat->Format,
                                             .NumChannels = flat->NumChannels},
                  1);
}

CUresult hook_array_create_3d(struct hooked_call *call)
{
    return create(call, call_pointer(call, 2), (unsigned)call_word(call, call->entry->options));
}

CUresult hook_array_destroy(struct hooked_call *call)
{
    uint64_t start = recorder_now();
    CUresult result = call_forward(call);

    if (result == CUDA_SUCCESS && call_word(call, 1))
        allocations_freed(API_FREE_ARRAY, ADDRESS_IS_ARRAY | call_word(call, 1), 0, start,
                          recorder_now());
    return result;
}
