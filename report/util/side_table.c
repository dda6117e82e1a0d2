#include "report/util/side_table.h"

#include <assert.h>

void *side_table_fill(struct arena *arena, void *entries, size_t *count, size_t *capacity,
                      size_t index, size_t size)
{
    void **slots = entries;

    while (*count <= index) {
        slots = vec_grow(arena, slots, *count, capacity, sizeof *slots);
        slots[(*count)++] = NULL;
    }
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
