/* Open addressing: there may be a few entries for each of a million stacks, so they are small. */
#include "report/util/map.h"

#include "report/util/hashing.h"

enum { FIRST_CAPACITY = 8 };

struct map_entry {
    void *value;
    uint32_t hash, size;
    char key[];
};

/* The slot that holds the key, or the empty one where it belongs. */
static struct map_entry **probe(const struct map *map, const void *key, size_t size, uint32_t hash)
{
    for (size_t i = hash;; i++) {
        struct map_entry **slot = &map->slots[i & (map->capacity - 1)], *entry = *slot;

        if (!entry ||
            (entry->hash == hash && entry->size == size && memcmp(entry->key, key, size) == 0))
            return slot;
    }
}

static void grow(struct map *map, struct arena *arena)
{
    struct map old = *map;

    map->capacity = old.capacity ? 2 * old.capacity : FIRST_CAPACITY;
    map->slots = arena_alloc(arena, map->capacity * sizeof(struct map_entry *));
    for (size_t i = 0; i < old.capacity; i++) {
        struct map_entry *entry = old.slots[i];

        if (entry)
            *probe(map, entry->key, entry->size, entry->hash) = entry;
    }
    arena_give_back(arena, old.slots, old.capacity * sizeof(struct map_entry *));
}

void **map_slot(struct map *map, struct arena *arena, const void *key, size_t size)
{
    uint32_t hash = (uint32_t)XXH3_64bits(key, size);

    if (map->count >= map->capacity / 4 * 3)
        grow(map, arena);

    struct map_entry **slot = probe(map, key, size, hash);

    if (!*slot) {
        *slot = arena_alloc(arena, sizeof **slot + size);
        **slot = (struct map_entry){NULL, hash, (uint32_t)size};
        memcpy((*slot)->key, key, size);
        map->count++;
    }
    return &(*slot)->value;
}

void **map_text_slot(struct map *map, struct arena *arena, const char *key)
{
    return map_slot(map, arena, key, strlen(key));
}

void *map_find(const struct map *map, const void *key, size_t size)
{
    const struct map_entry *entry =
        map->count ? *probe(map, key, size, (uint32_t)XXH3_64bits(key, size)) : NULL;

    return entry ? entry->value : NULL;
}
