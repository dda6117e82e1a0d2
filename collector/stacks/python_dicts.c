#include "collector/stacks/python_dicts.h"

enum { TYPE_NAME = 24, TYPE_FLAGS = 168, TYPE_DICT_OFFSET = 288 };
enum { HAS_MANAGED_DICT = 1 << 4, IS_HEAP_TYPE = 1 << 9, IS_DICT = 1 << 29 };
enum { MANAGED_DICT = -24, DICT_KEYS = 32, DICT_VALUES = 40, MOST_ITEMS = 1 << 16 };

/* An entry ends with a key and a value. A hash comes first, unless all the keys are text. */
enum { SHORT_ENTRY = 16, LONG_ENTRY = 24 };

static uintptr_t type_flags(const struct frame_reader *reader, uintptr_t object)
{
    return pointer_at(reader, pointer_at(reader, object, OBJECT_TYPE), TYPE_FLAGS);
}

static struct python_items entries_to_3_10(const struct frame_reader *reader, uintptr_t keys)
{
    enum { SIZE = 8, COUNT = 32, INDICES = 40 };
    size_t size = pointer_at(reader, keys, SIZE);
    size_t index_size = size <= UINT8_MAX ? 1 : size <= UINT16_MAX ? 2 : 4;

    return (struct python_items){keys + INDICES + size * index_size, 0,
                                 pointer_at(reader, keys, COUNT), LONG_ENTRY};
}

static struct python_items entries_from_3_11(const struct frame_reader *reader, uintptr_t keys)
{
    enum { INDEX_BYTES_LOG = 9, KIND = 10, COUNT = 24, INDICES = 32 };
    uintptr_t index_bytes = (uintptr_t)1 << field_at(reader, keys, INDEX_BYTES_LOG, 1) % 32;

    return (struct python_items){keys + INDICES + index_bytes, 0, pointer_at(reader, keys, COUNT),
                                 field_at(reader, keys, KIND, 1) ? SHORT_ENTRY : LONG_ENTRY};
}

struct python_items python_items_of(const struct frame_reader *reader, uintptr_t object)
{
    enum { VALUES_HEADER_FROM_3_13 = 8 };
    int minor = reader->layout->minor;

    if (!(type_flags(reader, object) & IS_DICT))
        return (struct python_items){0};

    uintptr_t keys = pointer_at(reader, object, DICT_KEYS);
    struct python_items items =
        minor >= 11 ? entries_from_3_11(reader, keys) : entries_to_3_10(reader, keys);

    items.values = pointer_at(reader, object, DICT_VALUES);
    if (items.values && minor >= 13)
        items.values += VALUES_HEADER_FROM_3_13;
    if (items.count > MOST_ITEMS)
        items.count = MOST_ITEMS;
    return items;
}

struct python_item python_item_at(const struct frame_reader *reader,
                                  const struct python_items *items, size_t index)
{
    uintptr_t key = items->entries + (index + 1) * items->entry_size - SHORT_ENTRY;
    uintptr_t value = items->values ? items->values + index * sizeof key : key + sizeof key;

    if (index >= items->count)
        return (struct python_item){0};
    return (struct python_item){pointer_at(reader, key, 0), pointer_at(reader, value, 0)};
}

/* In 3.12 an odd word stands for values that have no dictionary yet. */
static uintptr_t dictionary_of(const struct frame_reader *reader, uintptr_t object)
{
    uintptr_t type = pointer_at(reader, object, OBJECT_TYPE);
    bool is_managed =
        reader->layout->minor >= 11 && (type_flags(reader, object) & HAS_MANAGED_DICT);
    int offset = is_managed ? MANAGED_DICT : (int)pointer_at(reader, type, TYPE_DICT_OFFSET);
    uintptr_t dictionary = is_managed || offset > 0 ? pointer_at(reader, object, offset) : 0;

    return dictionary % 2 ? 0 : dictionary;
}

bool python_text_is(const struct frame_reader *reader, uintptr_t object, const char *text)
{
    char found[PYTHON_TEXT_SIZE];

    return pointer_at(reader, object, OBJECT_LENGTH) == strlen(text) &&
           python_read_text(reader, object, found) && strcmp(found, text) == 0;
}

uintptr_t python_attribute(const struct frame_reader *reader, uintptr_t object, const char *name)
{
    struct python_items items = python_items_of(reader, dictionary_of(reader, object));

    for (size_t i = 0; i < items.count; i++) {
        struct python_item item = python_item_at(reader, &items, i);

        if (item.value && python_text_is(reader, item.key, name))
            return item.value;
    }
    return 0;
}

bool python_is_of_made_class(const struct frame_reader *reader, uintptr_t object)
{
    return type_flags(reader, object) & IS_HEAP_TYPE;
}

void python_class_name(const struct frame_reader *reader, uintptr_t object,
                       char name[PYTHON_TEXT_SIZE])
{
    uintptr_t text = pointer_at(reader, pointer_at(reader, object, OBJECT_TYPE), TYPE_NAME);
    int length = 0;

    while (length < PYTHON_LONGEST_TEXT && (name[length] = (char)field_at(reader, text, length, 1)))
        length++;
    name[length] = '\0';
}
