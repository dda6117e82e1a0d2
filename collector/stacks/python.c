#include "collector/stacks/python.h"

#include "collector/recording/hash.h"
#include "collector/recording/intern.h"
#include "collector/stacks/python_cells.h"
#include "collector/stacks/python_dicts.h"
#include "collector/stacks/python_lines.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MAX_TABLE = 1 << 20, MAX_THREADS = 1024 };

enum { MAX_FRAMES = 1024, OUTER_FRAMES = 15 };

/* The first `inner` frames, and after them a ring of the latest. */
struct frame_list {
    struct listed_frame {
        uintptr_t code;
        int position;
        bool has_locals; /* in a dictionary, as a module's code has, or code from exec */
    } at[PYTHON_MOST_FRAMES];
    size_t count, inner;
    uintptr_t root;
    const char *until; /* if not NULL, the list ends before a frame of this function */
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

        if (list->until && is_code(reader, code) &&
            python_text_is(reader, pointer_at(reader, code, reader->layout->name), list->until))
            break;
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

size_t python_frames_until(const char *function, uint32_t *ids, size_t capacity, bool *is_fleeting)
{
    struct frame_reader reader = {cpython.layout};
    const void *thread = python_this_thread();
    struct frame_list list = {.until = function};

    list_frames(&reader, (uintptr_t)thread, capacity, &list);

    size_t depth = intern_frames(&reader, &list, ids);

    *is_fleeting = reader.has_met_generated;
    return depth;
}

size_t python_frames(uint32_t *ids, size_t capacity, bool *is_fleeting)
{
    return python_frames_until(NULL, ids, capacity, is_fleeting);
}

bool python_find_file(bool (*match)(const char *file, void *argument), void *argument)
{
    const struct frame_reader reader = {cpython.layout};
    uintptr_t thread = (uintptr_t)python_this_thread();
    char file[PYTHON_TEXT_SIZE];

    for (uintptr_t frame = thread ? first_frame(&reader, thread) : 0; frame;
         frame = pointer_at(&reader, frame, reader.layout->back))
        if (python_read_text(
                &reader, pointer_at(&reader, code_of(&reader, frame), reader.layout->file), file) &&
            match(file, argument))
            return true;
    return false;
}

bool python_file_ends_with(const char *file, const char *ending)
{
    size_t length = strlen(file);

    return length >= strlen(ending) && strcmp(file + length - strlen(ending), ending) == 0;
}

static bool has_ending(const char *file, void *ending)
{
    return python_file_ends_with(file, *(const char **)ending);
}

bool python_is_in_file(const char *ending)
{
    return python_find_file(has_ending, (void *)&ending);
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
    struct frame_list list = {0};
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

bool python_thread_runs(const void *thread, const char *ending, const char *function)
{
    const struct frame_reader reader = {cpython.layout, true};
    uintptr_t frame = reader.layout ? first_frame(&reader, (uintptr_t)thread) : 0;
    char text[PYTHON_TEXT_SIZE];

    for (size_t seen = 0; frame && seen < MAX_FRAMES;
         seen++, frame = pointer_at(&reader, frame, reader.layout->back)) {
        uintptr_t code = code_of(&reader, frame);

        python_read_text(&reader, pointer_at(&reader, code, reader.layout->name), text);
        if (function && strcmp(text, function) != 0)
            continue;

        size_t length =
            python_read_text(&reader, pointer_at(&reader, code, reader.layout->file), text);

        if (length >= strlen(ending) && strcmp(text + length - strlen(ending), ending) == 0)
            return true;
    }
    return false;
}
