/* Which of a kernel's instructions run only if its data says so. Any thread. */
#pragma once

#include "report/code/warp_walk.h"

/*
 * For each instruction, how often the walked warps came to a place where data decides whether they
 * run it: 0 if nowhere, and infinity if data also decides how often.
 */
const double *doubts_find(struct arena *arena, const struct gpu_function *function,
                          const struct warp_walks *walks);
