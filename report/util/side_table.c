#include "report/util/side_table.h"

#include <assert.h>
#include <string.h>

void *side_table_fill(struct arena *arena, void *entries, size_t *count, size_t *capacity,
                      size_t index, size_t size)
{
    void **slots = entries;

    if (index >= *capacity) {
        *capacity = index < 2 * *capacity ? 2 * *capacity : index + 2;
        slots = arena_alloc(arena, *capacity * sizeof *slots);
        if (*count)
            memcpy(slots, entries, *count * sizeof *slots);
        arena_give_back(arena, entries, *count * sizeof *slots);
    }
    if (index >= *count)
        *count = index + 1;
    slots[index] = arena_alloc(arena, size);
    return slots;
}

const void *side_table_read(const void *entries, size_t count, size_t index, size_t size)
{
    static const max_align_t zeros[64];
    void *const *slots = entries;

    assert(size <= sizeof zeros);
    return index < count && slots[index] ? slots[index] : zeros;
}
