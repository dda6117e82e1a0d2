#include "collector/stacks/python.h"

#include "collector/recording/hash.h"
#include "collector/recording/intern.h"
#include "collector/stacks/python_cells.h"
#include "collector/stacks/python_lines.h"
#include "common/util/heat.h"

#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MAX_TABLE = 1 << 20, MAX_THREADS = 1024, FIRST_SHIM_OWNER = 3 };

enum { MAX_FRAMES = 1024, OUTER_FRAMES = 15, HINTS = 128 };

/* The first `inner` frames, and after them a ring of the latest. */
struct frame_list {
    struct listed_frame {
        uintptr_t code;
        int position;
        bool has_locals; /* in a dictionary, as a module's code has, or code from exec */
    } at[PYTHON_MOST_FRAMES];
    size_t count, inner;
    uintptr_t root;
};

static uint32_t intern_text(const struct frame_reader *reader, uintptr_t object)
{
    char text[PYTHON_TEXT_SIZE];

    return python_read_text(reader, object, text) ? intern_string(text) : 0;
}

static int position_of(const struct frame_reader *reader, uintptr_t frame, uintptr_t code)
{
    const struct python_layout *layout = reader->layout;

    if (!layout->position_scale)
        return (int)(pointer_at(reader, frame, layout->position) - code -
                     (uintptr_t)layout->bytecode);
    return (int)(field_at(reader, frame, layout->position, sizeof(int)) *
                 (uintptr_t)layout->position_scale);
}

static uint64_t line_of(const struct frame_reader *reader, uintptr_t code, int position)
{
    const struct python_layout *layout = reader->layout;
    uintptr_t table = pointer_at(reader, code, layout->line_table),
              size = pointer_at(reader, table, OBJECT_LENGTH);
    int first = (int)(field_at(reader, code, layout->first_line, sizeof(int)) % (1U << 30)),
        line = 0;
    uint8_t *copy = size < MAX_TABLE ? malloc(size + 1) : NULL;

    if (copy && table && read_bytes(reader, copy, table + BYTES_DATA, size))
        line = python_line_at(layout->minor, copy, size, first, position);
    free(copy);
    return line > 0 ? (uint64_t)line : 0;
}

static void note_file(struct frame_reader *reader, uintptr_t file)
{
    char text[PYTHON_TEXT_SIZE];
    size_t length = python_read_text(reader, file, text);

    reader->last_file = file;
    reader->file_hash = length ? hash_bytes(text, length, 0) : 0;
    reader->is_cell = python_cells_may_share(text, length);
    reader->has_met_generated |= reader->is_cell && text[0] == '<';
}

/* The second cell and later ones to have this line get a number after their file's name. */
static uint32_t intern_cell_frame(const struct frame_reader *reader, uintptr_t code, int position)
{
    enum { NUMBER_SIZE = 16 };
    char function[PYTHON_TEXT_SIZE], file[PYTHON_TEXT_SIZE + NUMBER_SIZE];
    size_t length = python_read_text(reader, reader->last_file, file);
    uint64_t line = line_of(reader, code, position);

    python_read_text(reader, pointer_at(reader, code, reader->layout->name), function);

    unsigned number =
        python_cells_number(reader, line, function, python_cells_fingerprint(reader, code));

    /* In a real file, functions that differ at one line are a compiler's rewritings of one. */
    if (number > 1 &&
        (file[0] == '<' || strcmp(function, "<module>") == 0 || access(file, F_OK) != 0))
        snprintf(file + length, NUMBER_SIZE, " #%u%s", number,
                 number == PYTHON_MOST_CELLS ? "+" : "");
    return intern_record(
        &(struct record){RECORD_SCRIPT_FRAME, .script_frame = {.function = intern_string(function),
                                                               .file = intern_string(file),
                                                               .line = line}});
}

/*
 * A freed code object's addresses are used again, so the key holds its file's name. Where one name
 * may stand for many pieces of code, addresses say nothing and the code itself is read.
 */
static uint32_t intern_frame(struct frame_reader *reader, const struct listed_frame *frame,
                             uintptr_t caller)
{
    uintptr_t code = frame->code;
    int position = frame->position;
    uintptr_t file = pointer_at(reader, code, reader->layout->file),
              name = pointer_at(reader, code, reader->layout->name);
    uint64_t first_line = field_at(reader, code, reader->layout->first_line, sizeof(int));

    /* From 3.13 a constructor returns through a frame whose code has no source. */
    if (file == name && !first_line)
        return 0;
    if (file != reader->last_file)
        note_file(reader, file);
    if (!reader->file_hash)
        return 0;
    if (reader->is_cell || (frame->has_locals && python_cells_is_from_exec(reader, code, caller)))
        return intern_cell_frame(reader, code, position);

    const uint64_t parts[] = {code, name, (uint64_t)position, reader->file_hash, first_line};
    uint64_t key = hash_bytes(parts, sizeof parts, RECORD_SCRIPT_FRAME);
    uint32_t id = intern_find(key);

    if (id)
        return id;
    return intern_add(key,
                      &(struct record){RECORD_SCRIPT_FRAME,
                                       .script_frame = {.function = intern_text(reader, name),
                                                        .file = intern_text(reader, file),
                                                        .line = line_of(reader, code, position)}});
}

static uintptr_t first_frame(const struct frame_reader *reader, uintptr_t thread)
{
    uintptr_t frame = pointer_at(reader, thread, reader->layout->thread_frame);

    return reader->layout->cframe_frame == NONE
               ? frame
               : pointer_at(reader, frame, reader->layout->cframe_frame);
}

/* The interpreter puts one between C code and the Python function that it calls. */
static bool is_shim(const struct frame_reader *reader, uintptr_t frame)
{
    return reader->layout->owner != NONE &&
           field_at(reader, frame, reader->layout->owner, 1) >= FIRST_SHIM_OWNER;
}

/* From 3.14 the low bits say how the reference is counted. */
static uintptr_t code_in(const struct frame_reader *reader, uintptr_t frame)
{
    return pointer_at(reader, frame, reader->layout->code) & ~(uintptr_t)7;
}

static bool is_code(const struct frame_reader *reader, uintptr_t object)
{
    return pointer_at(reader, object, OBJECT_TYPE) == (uintptr_t)cpython.code_type;
}

/* 0 for a frame that runs no Python code. */
static uintptr_t code_of(const struct frame_reader *reader, uintptr_t frame)
{
    uintptr_t code = is_shim(reader, frame) ? 0 : code_in(reader, frame);

    return is_code(reader, code) ? code : 0;
}

static struct listed_frame *listed_frame(struct frame_list *list, size_t i)
{
    return &list->at[i < list->inner ? i : list->inner + (i - list->inner) % (OUTER_FRAMES + 1)];
}

static uint32_t intern_omission(void)
{
    return intern_record(&(struct record){
        RECORD_SCRIPT_FRAME, .script_frame = {.function = intern_string("(frames left out)"),
                                              .file = intern_string("<cuprof>")}});
}

/*
 * Follows the links and does nothing slower, since another thread's frames change meanwhile. A
 * stack that is too deep loses its middle, because the user's own frames tend to be outermost.
 */
static void list_frames(const struct frame_reader *reader, uintptr_t thread, size_t capacity,
                        struct frame_list *list)
{
    uintptr_t frame = thread ? first_frame(reader, thread) : 0;

    list->inner = capacity - OUTER_FRAMES - 1;
    list->count = list->root = 0;

    /* Bounded, since frames that are changing may lead in a circle. */
    for (size_t seen = 0; frame && seen < MAX_FRAMES;
         seen++, frame = pointer_at(reader, frame, reader->layout->back)) {
        if (is_shim(reader, frame))
            continue;

        uintptr_t code = code_in(reader, frame);

        *listed_frame(list, list->count++) =
            (struct listed_frame){code, position_of(reader, frame, code),
                                  pointer_at(reader, frame, reader->layout->locals)};
        list->root = frame;
    }
}

static size_t intern_frames(struct frame_reader *reader, struct frame_list *list, uint32_t *ids)
{
    size_t depth = 0;

    for (size_t i = 0; i < list->count; i++) {
        const struct listed_frame *frame = listed_frame(list, i);
        uintptr_t caller = i + 1 < list->count ? listed_frame(list, i + 1)->code : 0;

        if (i == list->inner && list->count > list->inner + OUTER_FRAMES + 1) {
            ids[depth] = intern_omission();
            i = list->count - OUTER_FRAMES - 1;
        } else {
            ids[depth] = is_code(reader, frame->code) ? intern_frame(reader, frame, caller) : 0;
        }
        depth += ids[depth] != 0;
    }
    return depth;
}

bool python_is_present(void)
{
    return cpython.layout;
}

/* Finalization clears the flag before it frees the states of other threads. */
const void *python_this_thread(void)
{
    return cpython.layout && cpython.is_initialized() ? cpython.this_thread_state() : NULL;
}

size_t python_frames(uint32_t *ids, size_t capacity, bool *is_fleeting)
{
    struct frame_reader reader = {cpython.layout};
    const void *thread = python_this_thread();
    struct frame_list list;

    list_frames(&reader, (uintptr_t)thread, capacity, &list);

    size_t depth = intern_frames(&reader, &list, ids);

    *is_fleeting = reader.has_met_generated;
    return depth;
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
    uint64_t hash = 0;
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
        hash = (hash ^ hash >> 29 ^ pointer_at(&reader, frame, layout.code) ^
                field_at(&reader, frame, layout.position, sizeof(int)) << 32) *
               UINT64_C(0x9e3779b97f4a7c15);
        module = pointer_at(&reader, frame, layout.locals) ? frame : 0;
    }
    atomic_store_explicit(&hints.count, seen < HINTS ? seen : HINTS, memory_order_relaxed);
    return hash;
}

bool python_is_in_file(const char *ending)
{
    const struct frame_reader reader = {cpython.layout};
    uintptr_t thread = (uintptr_t)python_this_thread();
    char file[PYTHON_TEXT_SIZE];

    for (uintptr_t frame = thread ? first_frame(&reader, thread) : 0; frame;
         frame = pointer_at(&reader, frame, reader.layout->back)) {
        size_t length = python_read_text(
            &reader, pointer_at(&reader, code_of(&reader, frame), reader.layout->file), file);

        if (length >= strlen(ending) && strcmp(file + length - strlen(ending), ending) == 0)
            return true;
    }
    return false;
}

/* The interpreter lists its threads newest first. */
const void *python_first_thread(void)
{
    const struct frame_reader reader = {cpython.layout, true};
    void *interpreter =
        reader.layout && cpython.is_initialized() ? cpython.main_interpreter() : NULL;
    uintptr_t thread = interpreter ? (uintptr_t)cpython.newest_thread_state(interpreter) : 0;

    foreign_forget();
    for (size_t i = 0; i < MAX_THREADS && pointer_at(&reader, thread, THREAD_NEXT); i++)
        thread = pointer_at(&reader, thread, THREAD_NEXT);
    return (const void *)thread;
}

size_t python_frames_of(const void *thread, uintptr_t *root, uint32_t *ids, size_t capacity)
{
    enum { TRIES = 3 };
    struct frame_reader reader = {cpython.layout, true};
    struct frame_list list;
    int tries = 0;

    if (!thread || !reader.layout || !cpython.is_initialized())
        return 0;
    do {
        foreign_forget();
        list_frames(&reader, (uintptr_t)thread, capacity, &list);
    } while (list.root != *root && ++tries < TRIES);
    *root = list.root;
    return intern_frames(&reader, &list, ids);
}
