/* The loops of a function's machine code. Any thread. */
#pragma once

#include "report/code/sass.h"
#include "report/util/arena.h"

/* Indexes of instructions. The compiler keeps a loop's usual path between the two. */
struct code_loop {
    uint32_t first, last;
};

struct code_loops {
    VEC(struct code_loop) list; /* by `first` */
    const uint8_t *depth;       /* for each instruction, how many it lies in */
};

struct code_loops loops_find(struct arena *arena, const struct sass_instruction *instructions,
                             uint32_t count);
