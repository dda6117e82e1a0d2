#include "collector/stacks/python.h"

#include "collector/recording/hash.h"
#include "collector/recording/intern.h"
#include "collector/recording/note.h"
#include "collector/recording/recorder.h"
#include "common/util/utf8.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

enum { NONE = -1, MAX_NAME = 1024, FIRST_SHIM_OWNER = 3 };

/* Byte offsets in CPython's structures on 64-bit Linux, for builds that have a GIL. */
static const struct python_layout {
    int minor;
    int thread_frame, cframe_frame; /* 3.11 and 3.12 reach the frame through a second structure */
    int back, code, position, owner;
    int position_scale; /* when the position is an index; 0 when it points into the bytecode */
    int bytecode, file, name;
    int ascii_text, wide_text;
} layouts[] = {
    {8, 24, NONE, 24, 32, 104, NONE, 1, NONE, 104, 112, 48, 72},
    {9, 24, NONE, 24, 32, 104, NONE, 1, NONE, 104, 112, 48, 72},
    {10, 24, NONE, 24, 32, 96, NONE, 2, NONE, 104, 112, 48, 72},
    {11, 56, 8, 48, 32, 56, NONE, 0, 184, 112, 120, 48, 72},
    {12, 56, 0, 8, 0, 56, 70, 0, 192, 112, 120, 40, 56},
    {13, 72, NONE, 8, 0, 56, 70, 0, 200, 112, 120, 40, 56},
    {14, 72, NONE, 8, 0, 56, 74, 0, 208, 112, 120, 40, 56},
};

enum { OBJECT_TYPE = 8, TEXT_LENGTH = 16, TEXT_STATE = 32 };

static const struct python_layout *layout;
static const void *code_type;
static int (*is_initialized)(void);
static const char *(*this_thread_state)(void);
static int (*line_of)(const void *code, int offset);

static bool find(void *function, const char *name)
{
    void *symbol = dlsym(RTLD_DEFAULT, name);

    memcpy(function, &symbol, sizeof symbol);
    return symbol;
}

void python_attach(void)
{
    const char *(*get_version)(void);
    char *end;

    if (!find(&get_version, "Py_GetVersion"))
        return;

    const char *version = get_version();
    long major = strtol(version, &end, 10), minor = *end == '.' ? strtol(end + 1, NULL, 10) : 0;
    /* Free-threaded and debug builds lay their objects out differently. */
    bool is_usual = major == 3 && !dlsym(RTLD_DEFAULT, "_Py_MergeZeroLocalRefcount") &&
                    !dlsym(RTLD_DEFAULT, "_Py_NegativeRefcount") &&
                    find(&code_type, "PyCode_Type") && find(&is_initialized, "Py_IsInitialized") &&
                    find(&this_thread_state, "PyGILState_GetThisThreadState") &&
                    find(&line_of, "PyCode_Addr2Line");

    for (size_t i = 0; is_usual && i < sizeof layouts / sizeof *layouts; i++)
        if (layouts[i].minor == minor)
            layout = &layouts[i];
    if (!layout)
        note_write(NOTE_OTHER,
                   "this build of Python %ld.%ld is not one that cuprof knows, so stacks show "
                   "its C frames",
                   major, minor);
}

static const char *pointer_at(const char *object, int offset)
{
    const char *pointer;

    memcpy(&pointer, object + offset, sizeof pointer);
    return pointer;
}

static uint32_t intern_text(const char *object)
{
    uint8_t state = (uint8_t)object[TEXT_STATE];
    size_t width = state >> 2 & 7, length = (size_t)pointer_at(object, TEXT_LENGTH), used = 0;
    bool is_compact = state >> 5 & 1, is_ascii = state >> 6 & 1;
    char text[MAX_NAME + UTF8_MAX_SIZE + 1];

    if (!is_compact || width > 4)
        return 0;
    if (is_ascii)
        return intern_string(object + layout->ascii_text);
    for (size_t i = 0; i < length && used < MAX_NAME; i++) {
        uint32_t c = 0;

        memcpy(&c, object + layout->wide_text + i * width, width);
        used += utf8_put(text + used, c);
    }
    text[used] = '\0';
    return intern_string(text);
}

static int position_of(const char *frame, const char *code)
{
    int index;

    if (!layout->position_scale)
        return (int)(pointer_at(frame, layout->position) - (code + layout->bytecode));
    memcpy(&index, frame + layout->position, sizeof index);
    return index * layout->position_scale;
}

static uint32_t intern_frame(const char *frame, const char *code)
{
    const char *file = pointer_at(code, layout->file), *name = pointer_at(code, layout->name);
    int position = position_of(frame, code);
    /* The names are part of the key because a freed code object's address is used again. */
    const uintptr_t parts[] = {(uintptr_t)code, (uintptr_t)file, (uintptr_t)name,
                               (uintptr_t)position};
    uint64_t key = hash_bytes(parts, sizeof parts, RECORD_SCRIPT_FRAME);
    uint32_t id = intern_find(key);

    if (id)
        return id;

    int line = line_of(code, position);

    return intern_add(key,
                      &(struct record){RECORD_SCRIPT_FRAME,
                                       .script_frame = {.function = intern_text(name),
                                                        .file = intern_text(file),
                                                        .line = line > 0 ? (uint64_t)line : 0}});
}

size_t python_frames(uint32_t *ids, size_t capacity)
{
    /* Finalization clears this flag before it frees the states of other threads. */
    const char *thread = layout && is_initialized() ? this_thread_state() : NULL;
    size_t depth = 0;

    if (!thread)
        return 0;

    const char *frame = pointer_at(thread, layout->thread_frame);

    if (frame && layout->cframe_frame != NONE)
        frame = pointer_at(frame, layout->cframe_frame);
    for (; frame && depth < capacity; frame = pointer_at(frame, layout->back)) {
        if (layout->owner != NONE && frame[layout->owner] >= FIRST_SHIM_OWNER)
            continue;

        /* From 3.14 the low bits say how the reference is counted. */
        const char *code = (const char *)((uintptr_t)pointer_at(frame, layout->code) & ~7UL);
        uint32_t id =
            code && pointer_at(code, OBJECT_TYPE) == code_type ? intern_frame(frame, code) : 0;

        if (id)
            ids[depth++] = id;
    }
    return depth;
}
