#include "collector/stacks/python_cells.h"

#include "collector/recording/hash.h"

#include <stdatomic.h>

enum { SLOTS = 1 << 14, PROBES = 4 * PYTHON_MOST_CELLS };

/* A cell's fingerprint is taken at each of its launches, so a long one is not read to its end. */
enum { MOST_ITEMS = 64, MOST_TABLE_BYTES = 512 };

/* Half of a line's hash, and half of a fingerprint. A line's entries follow its own slot, in order.
 */
static _Atomic uint64_t slots[SLOTS];

static bool ends_with(const char *text, size_t length, const char *ending)
{
    return length >= strlen(ending) && strcmp(text + length - strlen(ending), ending) == 0;
}

static bool is_frozen(const char *file)
{
    return strncmp(file, "<frozen ", strlen("<frozen ")) == 0;
}

bool python_cells_may_share(const char *file, size_t length)
{
    return file[0] == '/' ? !ends_with(file, length, ".py") : !is_frozen(file);
}

/* The import system and `python -m` run a file's text, and Jupyter names each cell after its own.
 */
bool python_cells_is_from_exec(const struct frame_reader *reader, uintptr_t code, uintptr_t caller)
{
    char file[PYTHON_TEXT_SIZE];
    size_t length =
        python_read_text(reader, pointer_at(reader, caller, reader->layout->file), file);

    if (!length || is_frozen(file) || ends_with(file, length, "/runpy.py"))
        return false;
    python_read_text(reader, pointer_at(reader, code, reader->layout->file), file);
    return !strstr(file, "/ipykernel_");
}

static uint64_t hash_value(const struct frame_reader *reader, uintptr_t object, uint64_t seed)
{
    enum { FIRST_DIGIT = 24 };
    const void *type = (const void *)pointer_at(reader, object, OBJECT_TYPE);
    uint64_t parts[3] = {(uintptr_t)type};
    char text[PYTHON_TEXT_SIZE];

    if (type == cpython.text_type)
        return hash_bytes(text, python_read_text(reader, object, text), seed);

    /* A float's value lies where an integer's sign and length do. */
    if (type == cpython.integer_type || type == cpython.float_type)
        parts[1] = pointer_at(reader, object, OBJECT_LENGTH);
    if (type == cpython.integer_type && parts[1])
        parts[2] = field_at(reader, object, FIRST_DIGIT, sizeof(uint32_t));
    return hash_bytes(parts, sizeof parts, seed);
}

/* 0 past the last, or if it is no tuple. */
static uintptr_t item_of(const struct frame_reader *reader, uintptr_t tuple, size_t index)
{
    bool exists = index < MOST_ITEMS &&
                  pointer_at(reader, tuple, OBJECT_TYPE) == (uintptr_t)cpython.tuple_type &&
                  index < pointer_at(reader, tuple, OBJECT_LENGTH);

    return exists ? pointer_at(reader, tuple + index * sizeof tuple, reader->layout->tuple_items)
                  : 0;
}

/* Tuples among the items are read too, since shapes and keywords are kept in them. */
static uint64_t hash_items(const struct frame_reader *reader, uintptr_t tuple, uint64_t seed)
{
    uintptr_t item, inner;

    for (size_t i = 0; (item = item_of(reader, tuple, i)); i++) {
        seed = hash_value(reader, item, seed);
        for (size_t k = 0; (inner = item_of(reader, item, k)); k++)
            seed = hash_value(reader, inner, seed);
    }
    return seed;
}

/* The bytecode is left out, because the interpreter rewrites it as it runs. */
uint64_t python_cells_fingerprint(const struct frame_reader *reader, uintptr_t code)
{
    const struct python_layout *layout = reader->layout;
    uintptr_t table = pointer_at(reader, code, layout->line_table),
              size = pointer_at(reader, table, OBJECT_LENGTH);
    uint64_t hash = size << 32 | field_at(reader, code, layout->first_line, sizeof(int));
    uint8_t bytes[MOST_TABLE_BYTES];

    size = size < sizeof bytes ? size : sizeof bytes;
    if (size && read_bytes(reader, bytes, table + BYTES_DATA, size))
        hash = hash_bytes(bytes, size, hash);
    hash = hash_value(reader, pointer_at(reader, code, layout->name), hash);
    hash = hash_items(reader, pointer_at(reader, code, layout->names), hash);
    return hash_items(reader, pointer_at(reader, code, layout->constants), hash);
}

/*
 * The sampler meets libraries' unnamed code by chance, and may read code that has just been freed.
 * Neither must move the numbers of the user's cells. So it takes a number only for named code, at
 * its second sight.
 */
static bool may_take_number(const struct frame_reader *reader, uint64_t entry)
{
    enum { KEPT = 61 };
    static const char unnamed[] = "<string>";
    static uint64_t sampled[KEPT];

    if (!reader->is_foreign)
        return true;

    bool was_there = sampled[entry % KEPT] == entry;

    sampled[entry % KEPT] = entry;
    return was_there && reader->file_hash != hash_bytes(unnamed, strlen(unnamed), 0);
}

unsigned python_cells_number(const struct frame_reader *reader, uint64_t line, const char *function,
                             uint64_t fingerprint)
{
    /* A lambda or a comprehension shares its line with the code around it, and is no other cell. */
    bool is_nested = function[0] == '<' && strcmp(function, "<module>") != 0;
    uint64_t place = hash_bytes(function, is_nested ? strlen(function) : 0,
                                hash_bytes(&line, sizeof line, reader->file_hash));
    uint64_t entry = place >> 32 << 32 | (uint32_t)fingerprint | 1;
    uint64_t claim = may_take_number(reader, entry) ? entry : 0;
    unsigned number = 1;

    for (size_t i = 0; i < PROBES && number < PYTHON_MOST_CELLS; i++) {
        uint64_t found = 0;

        if (atomic_compare_exchange_strong(&slots[(place + i) % SLOTS], &found, claim) ||
            found == entry)
            break;
        number += found >> 32 == entry >> 32;
    }
    return number;
}
