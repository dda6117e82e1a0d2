#include "collector/stacks/python_objects.h"

#include "common/util/heat.h"
#include "common/util/readable.h"

HOT_DATA struct python_interpreter cpython;

bool python_check_pages(struct checked_pages *pages, uintptr_t address, size_t size)
{
    enum { SMALLEST_PAGE = 4096 };
    uintptr_t first = address / SMALLEST_PAGE, last = (address + size - (size > 0)) / SMALLEST_PAGE;

    for (uintptr_t page = first; page <= last; page++) {
        uintptr_t *known = &pages->numbers[page % (sizeof pages->numbers / sizeof *known)];

        if (*known != page && !readable_at(page * SMALLEST_PAGE))
            return false;
        *known = page;
    }
    return first && first <= last;
}

size_t python_read_text(const struct frame_reader *reader, uintptr_t object,
                        char text[PYTHON_TEXT_SIZE])
{
    uintptr_t state = field_at(reader, object, TEXT_STATE, 1),
              length = pointer_at(reader, object, OBJECT_LENGTH);
    size_t width = state >> 2 & 7, used = 0;
    bool is_compact = state >> 5 & 1, is_ascii = state >> 6 & 1;

    if (!is_compact || width > 4 ||
        pointer_at(reader, object, OBJECT_TYPE) != (uintptr_t)cpython.text_type)
        length = 0;
    if (is_ascii && length < PYTHON_LONGEST_TEXT &&
        read_bytes(reader, text, object + (uintptr_t)reader->layout->ascii_text, length))
        used = length;
    for (size_t i = used; i < length && used < PYTHON_LONGEST_TEXT; i++)
        used += utf8_put(text + used, (uint32_t)field_at(reader, object + i * width,
                                                         is_ascii ? reader->layout->ascii_text
                                                                  : reader->layout->wide_text,
                                                         width));
    text[used] = '\0';
    return used;
}
