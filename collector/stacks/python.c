#include "collector/stacks/python.h"

#include "collector/recording/hash.h"
#include "collector/recording/intern.h"
#include "collector/recording/note.h"
#include "collector/stacks/foreign_memory.h"
#include "collector/stacks/python_lines.h"
#include "common/util/heat.h"
#include "common/util/utf8.h"

#include <dlfcn.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

enum { NONE = -1, MAX_NAME = 512, MAX_TABLE = 1 << 20, MAX_THREADS = 1024, FIRST_SHIM_OWNER = 3 };

enum { MAX_FRAMES = 1024, OUTER_FRAMES = 15, HINTS = 128 };

/* Byte offsets in CPython's structures on 64-bit Linux, for builds that have a GIL. */
static const struct python_layout {
    int minor;
    int thread_frame, cframe_frame; /* 3.11 and 3.12 reach the frame through a second structure */
    int back, code, locals, position, owner;
    int position_scale; /* when the position is an index; 0 when it points into the bytecode */
    int bytecode, file, name, first_line, line_table;
    int ascii_text, wide_text;
} layouts[] = {
    {8, 24, NONE, 24, 32, 56, 104, NONE, 1, NONE, 104, 112, 40, 120, 48, 72},
    {9, 24, NONE, 24, 32, 56, 104, NONE, 1, NONE, 104, 112, 40, 120, 48, 72},
    {10, 24, NONE, 24, 32, 56, 96, NONE, 2, NONE, 104, 112, 40, 120, 48, 72},
    {11, 56, 8, 48, 32, 24, 56, NONE, 0, 184, 112, 120, 72, 136, 48, 72},
    {12, 56, 0, 8, 0, 40, 56, 70, 0, 192, 112, 120, 68, 136, 40, 56},
    {13, 72, NONE, 8, 0, 40, 56, 70, 0, 200, 112, 120, 68, 136, 40, 56},
    {14, 72, NONE, 8, 0, 40, 56, 74, 0, 208, 112, 120, 68, 136, 40, 56},
};

enum { OBJECT_TYPE = 8, OBJECT_LENGTH = 16, TEXT_STATE = 32, BYTES_DATA = 32, THREAD_NEXT = 8 };

HOT_DATA static const struct python_layout *_Atomic known_layout;
static const void *code_type, *text_type;
HOT_DATA static int (*is_initialized)(void);
HOT_DATA static const void *(*this_thread_state)(void);
static void *(*main_interpreter)(void);
static const void *(*newest_thread_state)(void *interpreter);

/* One pass over a thread's frames. */
struct frame_reader {
    const struct python_layout *layout;
    bool is_foreign;
    uintptr_t last_file; /* neighbouring frames often share one */
    uint64_t file_hash;
    bool is_generated, has_met_generated;
};

/* The first `inner` frames, and after them a ring of the latest. */
struct frame_list {
    struct listed_frame {
        uintptr_t code;
        int position;
    } at[PYTHON_MOST_FRAMES];
    size_t count, inner;
    uintptr_t root;
};

static bool find(void *function, const char *name)
{
    void *symbol = dlsym(RTLD_DEFAULT, name);

    memcpy(function, &symbol, sizeof symbol);
    return symbol;
}

void python_attach(void)
{
    static atomic_bool has_told;
    const char *(*get_version)(void);
    char *end;

    if (known_layout || has_told || !find(&get_version, "Py_GetVersion"))
        return;

    const char *version = get_version();
    long major = strtol(version, &end, 10), minor = *end == '.' ? strtol(end + 1, NULL, 10) : 0;

    /* Free-threaded and debug builds lay their objects out differently. */
    bool is_usual = major == 3 && !dlsym(RTLD_DEFAULT, "_Py_MergeZeroLocalRefcount") &&
                    !dlsym(RTLD_DEFAULT, "_Py_NegativeRefcount") &&
                    find(&code_type, "PyCode_Type") && find(&text_type, "PyUnicode_Type") &&
                    find(&is_initialized, "Py_IsInitialized") &&
                    find(&this_thread_state, "PyGILState_GetThisThreadState") &&
                    find(&main_interpreter, "PyInterpreterState_Main") &&
                    find(&newest_thread_state, "PyInterpreterState_ThreadHead");

    for (size_t i = 0; is_usual && i < sizeof layouts / sizeof *layouts; i++)
        if (layouts[i].minor == minor)
            known_layout = &layouts[i];
    if (!known_layout && !atomic_exchange(&has_told, true))
        note_write(NOTE_OTHER,
                   "this build of Python %ld.%ld is not one that cuprof knows, so stacks show "
                   "its C frames",
                   major, minor);
}

static bool read_bytes(const struct frame_reader *reader, void *out, uintptr_t address, size_t size)
{
    if (reader->is_foreign)
        return foreign_read(out, address, size);
    memcpy(out, (const void *)address, size);
    return true;
}

/* 0 if it cannot be read. */
static uintptr_t field_at(const struct frame_reader *reader, uintptr_t object, int offset,
                          size_t size)
{
    uintptr_t value = 0;

    return object && read_bytes(reader, &value, object + (uintptr_t)offset, size) ? value : 0;
}

static uintptr_t pointer_at(const struct frame_reader *reader, uintptr_t object, int offset)
{
    return field_at(reader, object, offset, sizeof(uintptr_t));
}

/* Returns the length of the text, which is empty if it cannot be read. */
static size_t read_text(const struct frame_reader *reader, uintptr_t object,
                        char text[MAX_NAME + UTF8_MAX_SIZE])
{
    uintptr_t state = field_at(reader, object, TEXT_STATE, 1),
              length = pointer_at(reader, object, OBJECT_LENGTH);
    size_t width = state >> 2 & 7, used = 0;
    bool is_compact = state >> 5 & 1, is_ascii = state >> 6 & 1;

    if (!is_compact || width > 4 || pointer_at(reader, object, OBJECT_TYPE) != (uintptr_t)text_type)
        length = 0;
    if (is_ascii && length < MAX_NAME &&
        read_bytes(reader, text, object + (uintptr_t)reader->layout->ascii_text, length))
        used = length;
    for (size_t i = used; i < length && used < MAX_NAME; i++)
        used += utf8_put(text + used, (uint32_t)field_at(reader, object + i * width,
                                                         is_ascii ? reader->layout->ascii_text
                                                                  : reader->layout->wide_text,
                                                         width));
    text[used] = '\0';
    return used;
}

static uint32_t intern_text(const struct frame_reader *reader, uintptr_t object)
{
    char text[MAX_NAME + UTF8_MAX_SIZE];

    return read_text(reader, object, text) ? intern_string(text) : 0;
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

/*
 * A freed code object's addresses are used again, so the key holds its file's name. Code from exec,
 * whose files are all called "<string>" or the like, is keyed by its function and line as well.
 */
static uint32_t intern_frame(struct frame_reader *reader, uintptr_t code, int position)
{
    uintptr_t file = pointer_at(reader, code, reader->layout->file),
              name = pointer_at(reader, code, reader->layout->name);

    if (file != reader->last_file) {
        char text[MAX_NAME + UTF8_MAX_SIZE];
        size_t length = read_text(reader, file, text);

        reader->last_file = file;
        reader->file_hash = length ? hash_bytes(text, length, 0) : 0;
        reader->is_generated = text[0] == '<' && strncmp(text, "<frozen ", strlen("<frozen ")) != 0;
        reader->has_met_generated |= reader->is_generated;
    }

    const uint64_t parts[] = {code,
                              name,
                              (uint64_t)position,
                              reader->file_hash,
                              reader->is_generated
                                  ? line_of(reader, code, position)
                                  : field_at(reader, code, reader->layout->first_line, sizeof(int)),
                              reader->is_generated ? intern_text(reader, name) : 0};
    uint64_t key = hash_bytes(parts, sizeof parts, RECORD_SCRIPT_FRAME);
    uint32_t id = reader->file_hash ? intern_find(key) : 0;

    if (id || !reader->file_hash)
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
    return pointer_at(reader, object, OBJECT_TYPE) == (uintptr_t)code_type;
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
            (struct listed_frame){code, position_of(reader, frame, code)};
        list->root = frame;
    }
}

static size_t intern_frames(struct frame_reader *reader, struct frame_list *list, uint32_t *ids)
{
    size_t depth = 0;

    for (size_t i = 0; i < list->count; i++) {
        const struct listed_frame *frame = listed_frame(list, i);

        if (i == list->inner && list->count > list->inner + OUTER_FRAMES + 1) {
            ids[depth] = intern_omission();
            i = list->count - OUTER_FRAMES - 1;
        } else {
            ids[depth] = is_code(reader, frame->code)
                             ? intern_frame(reader, frame->code, frame->position)
                             : 0;
        }
        depth += ids[depth] != 0;
    }
    return depth;
}

bool python_is_present(void)
{
    return known_layout;
}

/* Finalization clears the flag before it frees the states of other threads. */
const void *python_this_thread(void)
{
    return known_layout && is_initialized() ? this_thread_state() : NULL;
}

size_t python_frames(uint32_t *ids, size_t capacity, bool *is_fleeting)
{
    struct frame_reader reader = {known_layout};
    const void *thread = python_this_thread();
    struct frame_list list;

    list_frames(&reader, (uintptr_t)thread, capacity, &list);

    size_t depth = intern_frames(&reader, &list, ids);

    *is_fleeting = reader.has_met_generated;
    return depth;
}

/* Such code is freed once it has run, and the next one's often takes the very same addresses. */
COLD static uint64_t hash_module(const struct python_layout *layout, uintptr_t frame, uint64_t seed)
{
    const struct frame_reader reader = {layout};
    uintptr_t code = code_of(&reader, frame), table = pointer_at(&reader, code, layout->line_table);
    char file[MAX_NAME + UTF8_MAX_SIZE];

    if (!table)
        return seed;
    seed += field_at(&reader, code, layout->first_line, sizeof(int));
    seed =
        hash_bytes(file, read_text(&reader, pointer_at(&reader, code, layout->file), file), seed);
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

    const struct python_layout layout = *known_layout;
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
            hash = hash_module(known_layout, module, hash);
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
    const struct frame_reader reader = {known_layout};
    uintptr_t thread = (uintptr_t)python_this_thread();
    char file[MAX_NAME + UTF8_MAX_SIZE];

    for (uintptr_t frame = thread ? first_frame(&reader, thread) : 0; frame;
         frame = pointer_at(&reader, frame, reader.layout->back)) {
        size_t length = read_text(
            &reader, pointer_at(&reader, code_of(&reader, frame), reader.layout->file), file);

        if (length >= strlen(ending) && strcmp(file + length - strlen(ending), ending) == 0)
            return true;
    }
    return false;
}

/* The interpreter lists its threads newest first. */
const void *python_first_thread(void)
{
    const struct frame_reader reader = {known_layout, true};
    void *interpreter = reader.layout && is_initialized() ? main_interpreter() : NULL;
    uintptr_t thread = interpreter ? (uintptr_t)newest_thread_state(interpreter) : 0;

    foreign_forget();
    for (size_t i = 0; i < MAX_THREADS && pointer_at(&reader, thread, THREAD_NEXT); i++)
        thread = pointer_at(&reader, thread, THREAD_NEXT);
    return (const void *)thread;
}

size_t python_frames_of(const void *thread, uintptr_t *root, uint32_t *ids, size_t capacity)
{
    enum { TRIES = 3 };
    struct frame_reader reader = {known_layout, true};
    struct frame_list list;
    int tries = 0;

    if (!thread || !reader.layout || !is_initialized())
        return 0;
    do {
        foreign_forget();
        list_frames(&reader, (uintptr_t)thread, capacity, &list);
    } while (list.root != *root && ++tries < TRIES);
    *root = list.root;
    return intern_frames(&reader, &list, ids);
}
