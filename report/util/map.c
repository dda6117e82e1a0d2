#include "report/util/map.h"

/* The buckets live in the arena too, so a map needs no freeing. */
#define uthash_malloc(size) arena_alloc(arena, size)
#define uthash_free(memory, size) ((void)0)

#include "report/util/hashing.h"

struct map_entry {
    void *value;
    UT_hash_handle hh;
    char key[];
};

static struct map_entry *find(const struct map *map, const void *key, size_t size)
{
    struct map_entry *entry;

    HASH_FIND(hh, map->entries, key, (unsigned)size, entry);
    return entry;
}

void **map_slot(struct map *map, struct arena *arena, const void *key, size_t size)
{
    struct map_entry *entry = find(map, key, size);

    if (!entry) {
        entry = arena_alloc(arena, sizeof *entry + size);
        memcpy(entry->key, key, size);
        HASH_ADD_KEYPTR(hh, map->entries, entry->key, (unsigned)size, entry);
    }
    return &entry->value;
}

void **map_text_slot(struct map *map, struct arena *arena, const char *key)
{
    return map_slot(map, arena, key, strlen(key));
}

void *map_find(const struct map *map, const void *key, size_t size)
{
    struct map_entry *entry = find(map, key, size);

    return entry ? entry->value : NULL;
}
