/* libiberty's table, since uthash's entries are too large to have a few for each of a million
 * stacks. */
#include "report/util/map.h"

#include "report/util/hashing.h"

#include <libiberty/hashtab.h>

struct map_entry {
    void *value;
    uint32_t hash, size;
    char key[];
};

struct map_query {
    const void *key;
    uint32_t hash, size;
};

static hashval_t hash_of(const void *entry)
{
    return ((const struct map_entry *)entry)->hash;
}

static int matches(const void *stored, const void *wanted)
{
    const struct map_entry *entry = stored;
    const struct map_query *query = wanted;

    return entry->hash == query->hash && entry->size == query->size &&
           memcmp(entry->key, query->key, query->size) == 0;
}

/* The table does not say how large a piece was when it returns it, so the size goes first. */
static void *take(void *arena, size_t count, size_t size)
{
    size_t bytes = sizeof(size_t) + count * size, *piece = arena_alloc(arena, bytes);

    *piece = bytes;
    return piece + 1;
}

static void give_back(void *arena, void *memory)
{
    size_t *piece = (size_t *)memory - 1;

    arena_give_back(arena, piece, *piece);
}

static struct map_query query_for(const void *key, size_t size)
{
    return (struct map_query){key, (uint32_t)XXH3_64bits(key, size), (uint32_t)size};
}

/* Too long to be copied into every HOT function. */
__attribute__((noinline)) void **map_slot(struct map *map, struct arena *arena, const void *key,
                                          size_t size)
{
    struct map_query query = query_for(key, size);

    if (!map->table)
        map->table = htab_create_alloc_ex(0, hash_of, matches, NULL, arena, take, give_back);
    /* An arena may have moved since the last call. */
    map->table->alloc_arg = arena;

    void **slot = htab_find_slot_with_hash(map->table, &query, query.hash, INSERT);
    struct map_entry *entry = *slot;

    if (!entry) {
        entry = *slot = arena_alloc(arena, sizeof *entry + size);
        *entry = (struct map_entry){NULL, query.hash, query.size};
        memcpy(entry->key, key, size);
    }
    return &entry->value;
}

void **map_text_slot(struct map *map, struct arena *arena, const char *key)
{
    return map_slot(map, arena, key, strlen(key));
}

void *map_find(const struct map *map, const void *key, size_t size)
{
    struct map_query query = query_for(key, size);
    const struct map_entry *entry =
        map->table ? htab_find_with_hash(map->table, &query, query.hash) : NULL;

    return entry ? entry->value : NULL;
}
