/*
 * Objects' attributes and dictionaries' items, read from memory. Another thread may be changing
 * them, so the reader must be one that checks. Any thread.
 */
#pragma once

#include "collector/stacks/python_objects.h"

struct python_items {
    uintptr_t entries, values; /* `values` is 0 unless the keys are shared with other objects */
    size_t count, entry_size;
};

struct python_item {
    uintptr_t key, value; /* the value is 0 where one was deleted */
};

/* None, if the object is no dictionary. */
struct python_items python_items_of(const struct frame_reader *reader, uintptr_t object);
struct python_item python_item_at(const struct frame_reader *reader,
                                  const struct python_items *items, size_t index);

/* 0 if the object's own __dict__ lacks it, or has never been asked for. */
uintptr_t python_attribute(const struct frame_reader *reader, uintptr_t object, const char *name);

bool python_text_is(const struct frame_reader *reader, uintptr_t object, const char *text);

/* False for None, numbers and the other types that are built in. */
bool python_is_of_made_class(const struct frame_reader *reader, uintptr_t object);

void python_class_name(const struct frame_reader *reader, uintptr_t object,
                       char name[PYTHON_TEXT_SIZE]);
