/* What the launch hook does for Kokkos. Any thread. */
#pragma once

#include <stdatomic.h>

/* Set while cuprof is Kokkos's only tool. One that registers later is owed Kokkos's fences. */
extern atomic_bool kokkos_is_watched;

/* Leaves the fences on if the program has registered a callback, and otherwise turns them off. */
void kokkos_look_for_tool(void);
