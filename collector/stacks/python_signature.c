/* Where a thread is in its Python code and in its model, found without naming either. */
#include "collector/recording/hash.h"
#include "collector/recording/thread.h"
#include "collector/stacks/layers.h"
#include "collector/stacks/python.h"
#include "collector/stacks/python_cells.h"
#include "collector/stacks/word_cache.h"
#include "common/util/heat.h"

#include <errno.h>
#include <stdatomic.h>

enum { HINTS = 128, MOST_LAYER_CALLS = 32, REREAD_PERIOD = 256 };

/* The code that runs when any layer is called. Its first variable is the layer's object. */
HOT_DATA static _Atomic uintptr_t layer_call_code;

/* One more than a layer's id. */
static struct word_cache layers_by_calls;

static uint64_t mix(uint64_t hash, uint64_t word)
{
    return (hash ^ hash >> 29 ^ word) * UINT64_C(0x9e3779b97f4a7c15);
}

static uint64_t position_in(const struct frame_reader *reader, uintptr_t frame)
{
    return pointer_at(reader, frame, reader->layout->code) ^
           field_at(reader, frame, reader->layout->position, sizeof(int)) << 32;
}

static uintptr_t object_in(const struct frame_reader *reader, uintptr_t frame)
{
    return pointer_at(reader, frame, reader->layout->variables) & ~(uintptr_t)REFERENCE_BITS;
}

/*
 * Takes in one more frame, going outwards. It is 0 until the innermost layer. An address alone does
 * not tell a layer from an earlier one that lay there, so the class and the callers count too.
 */
static uint64_t hash_layer_calls(const struct frame_reader *reader, uintptr_t frame,
                                 uintptr_t call_code, uint64_t hash)
{
    if (code_in(reader, frame) != call_code)
        return hash ? mix(hash, position_in(reader, frame)) : 0;

    uintptr_t object = object_in(reader, frame);

    return mix(hash ? hash
                    : mix(atomic_load_explicit(&layers_outdated, memory_order_relaxed),
                          pointer_at(reader, object, OBJECT_TYPE)),
               object);
}

static bool is_layer_call(const struct frame_reader *reader, uintptr_t code)
{
    char file[PYTHON_TEXT_SIZE];

    return python_text_is(reader, pointer_at(reader, code, reader->layout->name),
                          "_wrapped_call_impl") &&
           python_read_text(reader, pointer_at(reader, code, reader->layout->file), file) &&
           python_file_ends_with(file, "/torch/nn/modules/module.py");
}

COLD static uint32_t read_layer(bool must_identify)
{
    const struct frame_reader reader = {cpython.layout};
    uintptr_t thread = (uintptr_t)python_this_thread(), objects[MOST_LAYER_CALLS];
    uint64_t calls = 0;
    size_t count = 0;

    for (uintptr_t frame = thread ? first_frame(&reader, thread) : 0; frame;
         frame = pointer_at(&reader, frame, reader.layout->back)) {
        if (is_shim(&reader, frame))
            continue;
        if (!layer_call_code && is_layer_call(&reader, code_of(&reader, frame)))
            layer_call_code = code_in(&reader, frame);
        calls = hash_layer_calls(&reader, frame, layer_call_code, calls);

        /* Of too many, the last place goes to the outermost. */
        if (calls && code_in(&reader, frame) == layer_call_code)
            objects[count < MOST_LAYER_CALLS ? count++ : count - 1] = object_in(&reader, frame);
    }

    uint32_t known = must_identify ? 0 : word_cache_find(&layers_by_calls, calls);

    if (known || !count)
        return count ? known - 1 : 0;

    int saved = errno;
    uint32_t layer = layers_identify(objects, count);

    word_cache_keep(&layers_by_calls, calls, layer + 1);
    errno = saved;
    return layer;
}

uint32_t python_layer(void)
{
    return layers_are_wanted() ? read_layer(thread_sample(REREAD_PERIOD)) : 0;
}

/* Such code is freed once it has run, and the next one's often takes the very same addresses. */
COLD static uint64_t hash_module(const struct python_layout *layout, uintptr_t frame,
                                 uintptr_t caller, uint64_t seed)
{
    const struct frame_reader reader = {layout};
    uintptr_t code = code_of(&reader, frame), table = pointer_at(&reader, code, layout->line_table);
    char file[PYTHON_TEXT_SIZE];

    if (!table)
        return seed;

    size_t length = python_read_text(&reader, pointer_at(&reader, code, layout->file), file);

    seed =
        hash_bytes(file, length, seed + field_at(&reader, code, layout->first_line, sizeof(int)));
    if (python_cells_may_share(file, length) ||
        python_cells_is_from_exec(&reader, code, code_of(&reader, caller)))
        return seed + python_cells_fingerprint(&reader, code);
    return hash_bytes((const void *)(table + BYTES_DATA), pointer_at(&reader, table, OBJECT_LENGTH),
                      seed);
}

/* Each frame is found through the one before, so the last walk's are fetched all at once. */
static struct {
    _Atomic uintptr_t frames[HINTS];
    atomic_size_t count;
} hints;

static void fetch_hinted(const struct python_layout *layout)
{
    size_t count = atomic_load_explicit(&hints.count, memory_order_relaxed);

    for (size_t i = 0; i < count; i++) {
        uintptr_t frame = atomic_load_explicit(&hints.frames[i], memory_order_relaxed);

        __builtin_prefetch((const void *)(frame + (uintptr_t)layout->back));
        __builtin_prefetch((const void *)(frame + (uintptr_t)layout->owner));
    }
}

/*
 * It runs at every launch and tensor, so it reads the frames alone: their code objects have left
 * the cache. A frame with a dictionary of locals runs a module, or code from exec. The outermost is
 * the main script, which stays.
 */
HOT uint64_t python_signature(void)
{
    uintptr_t thread = (uintptr_t)python_this_thread(), module = 0;
    uintptr_t call_code = atomic_load_explicit(&layer_call_code, memory_order_relaxed);
    uint64_t hash = 0, calls = 0;
    size_t seen = 0;

    if (!thread)
        return 0;

    const struct python_layout layout = *cpython.layout;
    const struct frame_reader reader = {&layout};
    uintptr_t frame = first_frame(&reader, thread);

    if (!frame)
        return 0;
    fetch_hinted(&layout);
    for (; frame; frame = pointer_at(&reader, frame, layout.back)) {
        atomic_store_explicit(&hints.frames[seen++ % HINTS], frame, memory_order_relaxed);
        if (is_shim(&reader, frame))
            continue;
        if (module)
            hash = hash_module(cpython.layout, module, frame, hash);
        hash = mix(hash, position_in(&reader, frame));
        calls = hash_layer_calls(&reader, frame, call_code, calls);
        module = pointer_at(&reader, frame, layout.locals) ? frame : 0;
    }
    atomic_store_explicit(&hints.count, seen < HINTS ? seen : HINTS, memory_order_relaxed);
    if (!calls)
        return hash;

    uint32_t layer = word_cache_find(&layers_by_calls, calls);

    return mix(hash, USUALLY(layer) ? layer - 1 : read_layer(true));
}
