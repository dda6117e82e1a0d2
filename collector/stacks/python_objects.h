/* The interpreter that is in the process, and how its objects are read. For python*.c. */
#pragma once

#include "collector/stacks/foreign_memory.h"
#include "common/util/utf8.h"

#include <string.h>

enum {
    NONE = -1,
    PYTHON_LONGEST_TEXT = 512,
    PYTHON_TEXT_SIZE = PYTHON_LONGEST_TEXT + UTF8_MAX_SIZE
};

/* Byte offsets in CPython's structures on 64-bit Linux, for builds that have a GIL. */
enum { OBJECT_TYPE = 8, OBJECT_LENGTH = 16, TEXT_STATE = 32, BYTES_DATA = 32, THREAD_NEXT = 8 };

/* From 3.14 the low bits of a frame's references say how they are counted. */
enum { REFERENCE_BITS = 7, FIRST_SHIM_OWNER = 3 };

struct python_layout {
    int minor;
    int thread_frame, cframe_frame; /* 3.11 and 3.12 reach the frame through a second structure */
    int back, code, locals, position, owner;
    int position_scale; /* when the position is an index; 0 when it points into the bytecode */
    int bytecode, file, name, first_line, line_table;
    int ascii_text, wide_text;
    int constants, names, tuple_items;
    int variables;
};

struct python_interpreter {
    const struct python_layout *_Atomic layout; /* set last, and NULL until then */
    int (*is_initialized)(void);
    const void *(*this_thread_state)(void);
    void *(*main_interpreter)(void);
    const void *(*newest_thread_state)(void *interpreter);
    int (*add_pending_call)(int (*function)(void *), void *argument);
    const void *code_type, *text_type, *integer_type, *float_type, *tuple_type;
};

extern struct python_interpreter cpython;

/* Pages that were lately found readable. */
struct checked_pages {
    uintptr_t numbers[61];
};

bool python_check_pages(struct checked_pages *pages, uintptr_t address, size_t size);

/* One pass over a thread's frames. */
struct frame_reader {
    const struct python_layout *layout;
    bool is_foreign;
    uintptr_t last_file; /* neighbouring frames often share one */
    uint64_t file_hash;
    bool is_cell, has_met_generated;
    struct checked_pages *checked; /* if not NULL, it follows pointers that may be stale */
};

static inline bool read_bytes(const struct frame_reader *reader, void *out, uintptr_t address,
                              size_t size)
{
    if (reader->is_foreign)
        return foreign_read(out, address, size);
    if (reader->checked && !python_check_pages(reader->checked, address, size))
        return false;
    memcpy(out, (const void *)address, size);
    return true;
}

/* 0 if it cannot be read. */
static inline uintptr_t field_at(const struct frame_reader *reader, uintptr_t object, int offset,
                                 size_t size)
{
    uintptr_t value = 0;

    return object && read_bytes(reader, &value, object + (uintptr_t)offset, size) ? value : 0;
}

static inline uintptr_t pointer_at(const struct frame_reader *reader, uintptr_t object, int offset)
{
    return field_at(reader, object, offset, sizeof(uintptr_t));
}

/* Returns the length of the text, which is empty if it cannot be read. */
size_t python_read_text(const struct frame_reader *reader, uintptr_t object,
                        char text[PYTHON_TEXT_SIZE]);

static inline uintptr_t first_frame(const struct frame_reader *reader, uintptr_t thread)
{
    uintptr_t frame = pointer_at(reader, thread, reader->layout->thread_frame);

    return reader->layout->cframe_frame == NONE
               ? frame
               : pointer_at(reader, frame, reader->layout->cframe_frame);
}

/* The interpreter puts one between C code and the Python function that it calls. */
static inline bool is_shim(const struct frame_reader *reader, uintptr_t frame)
{
    return reader->layout->owner != NONE &&
           field_at(reader, frame, reader->layout->owner, 1) >= FIRST_SHIM_OWNER;
}

static inline uintptr_t code_in(const struct frame_reader *reader, uintptr_t frame)
{
    return pointer_at(reader, frame, reader->layout->code) & ~(uintptr_t)REFERENCE_BITS;
}

static inline bool is_code(const struct frame_reader *reader, uintptr_t object)
{
    return pointer_at(reader, object, OBJECT_TYPE) == (uintptr_t)cpython.code_type;
}

/* 0 for a frame that runs no Python code. */
static inline uintptr_t code_of(const struct frame_reader *reader, uintptr_t frame)
{
    uintptr_t code = is_shim(reader, frame) ? 0 : code_in(reader, frame);

    return is_code(reader, code) ? code : 0;
}
