/*
 * What one analysis or rule knows about each line, site or kernel, found by that thing's index. It
 * lets many of them keep figures about one thing without sharing a struct.
 */
#pragma once

#include "common/util/heat.h"
#include "report/util/arena.h"

#define SIDE_TABLE(type) VEC(type *)

/* The entry at `index`, which starts as zeros. It never moves. */
#define SIDE_ENTRY(arena, table, index)                                                            \
    SIDE_ENTRY_OF_SIZE(arena, table, index, sizeof(__typeof__(**(table).at)))
#define SIDE_ENTRY_OF_SIZE(arena, table, index, size)                                              \
    (*((index) < (table).count && (table).at[index]                                                \
           ? &(table).at[index]                                                                    \
           : ((table).at = side_table_fill(arena, (table).at, &(table).count, &(table).capacity,   \
                                           index, size),                                           \
              &(table).at[index])))

/* The entry at `index`, or one of zeros if there is none. */
#define SIDE_READ(table, index)                                                                    \
    ((const __typeof__(**(table).at) *)side_table_read((table).at, (table).count, index,           \
                                                       sizeof **(table).at))

COLD void *side_table_fill(struct arena *arena, void *entries, size_t *count, size_t *capacity,
                           size_t index, size_t size);
const void *side_table_read(const void *entries, size_t count, size_t index, size_t size);
