/*
 * Kokkos's table of callbacks. Loading a tool overwrites it, though the program may have registered
 * a tool of its own there. It has no symbol, so it is found by what the lookups put into it. For
 * the thread that starts Kokkos.
 */
#pragma once

#include <link.h>
#include <stdbool.h>

enum { KOKKOS_MOST_SLOTS = 128 };

struct kokkos_table {
    size_t count;
    struct kokkos_slot {
        void **place;
        void *former; /* what the program had put there */
    } slots[KOKKOS_MOST_SLOTS];
};

/* The module that holds Kokkos's core. */
void kokkos_table_expect_in(const struct dl_phdr_info *module);

/* Before the first lookup is answered. */
void kokkos_table_save(void);

/* After the last. It returns the table once for each save, and otherwise NULL. */
struct kokkos_table *kokkos_table_find(bool (*is_answer)(const void *callback));

/* Empty until it has been found. Any thread. */
struct kokkos_table *kokkos_table_found(void);

/* Whether the table was found, and this is another of that module's variables. */
bool kokkos_table_is_beside(const void *variable);
