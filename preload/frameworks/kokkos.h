/* What the launch hook does for Kokkos. Any thread. */
#pragma once

#include <stdatomic.h>

/* Set while cuprof has declined Kokkos's fences, which a tool that registers later would want. */
extern atomic_bool kokkos_is_watched;

/* Gives the fences back if the program has registered a callback since. */
void kokkos_look_for_tool(void);
