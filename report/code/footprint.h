/* The bytes of global memory that one launch reads and writes, each counted once. */
#pragma once

#include "report/code/warp_walk.h"

struct footprint {
    double least, most;
};

/*
 * `launch` is a RECORD_ARGUMENTS. Returns false where a loop or data decides the addresses. One
 * thread at a time.
 */
bool footprint_find(const struct gpu_function *function, const struct record *launch,
                    struct footprint *footprint);
