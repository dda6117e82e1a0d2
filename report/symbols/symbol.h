/* What an address stands for in the source. */
#pragma once

#include "report/util/arena.h"

#include <stdbool.h>
#include <stdint.h>

struct symbol {
    const char *function, *file; /* NULL when unknown */
    uint32_t line;
    bool is_inlined;
};

/* Inlined functions first, and the function that holds them last. Never empty. */
struct symbols {
    VEC(struct symbol) frames;
};
