/* Maps bytes to a pointer. Entries live in an arena and are never removed. */
#pragma once

#include "report/util/arena.h"

struct map {
    struct htab *table;
};

/* The place for this key's value, which is NULL at first. The key is copied. */
void **map_slot(struct map *map, struct arena *arena, const void *key, size_t size);
void **map_text_slot(struct map *map, struct arena *arena, const char *key);
void *map_find(const struct map *map, const void *key, size_t size);
