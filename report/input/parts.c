#include "report/input/parts.h"

_Static_assert(offsetof(struct record_bytes, previous) ==
                   offsetof(struct record_line_table, previous),
               "both types are read as the first");

/* No part is used twice, so a small trace cannot ask for much memory. 0 if they are no run. */
static size_t claim_parts(const struct catalog *catalog, enum record_type type, uint64_t id)
{
    struct joined_parts *nothing = ARENA_NEW(catalog->arena, struct joined_parts);
    size_t size = 0;

    while (id) {
        struct definition *part = catalog_find(catalog, type, id);

        if (!part || part->derived || !part->record.size)
            return 0;
        part->derived = nothing;
        size += part->record.size;
        id = part->record.bytes.previous;
    }
    return size <= TRACE_MAX_SECTION ? size : 0;
}

struct joined_parts *parts_join(const struct catalog *catalog, enum record_type type, uint64_t id)
{
    struct definition *last = catalog_find(catalog, type, id);

    if (last && last->derived)
        return last->derived;

    struct joined_parts *joined = ARENA_NEW(catalog->arena, struct joined_parts);
    size_t size = claim_parts(catalog, type, id);
    uint8_t *bytes = size ? arena_alloc(catalog->arena, size) : NULL;

    joined->bytes = (struct byte_run){bytes, size};
    while (size) {
        const struct record *part = catalog_get(catalog, type, id);

        size -= part->size;
        memcpy(bytes + size, part->data, part->size);
        id = part->bytes.previous;
    }
    if (last)
        last->derived = joined;
    return joined;
}
