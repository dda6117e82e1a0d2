/* The earlier instructions that one may be waiting for. One thread at a time. */
#pragma once

#include "report/code/functions.h"

struct cause_search {
    const struct gpu_function *function;
    VEC(uint32_t) * jumps_to; /* for each instruction, the branches and calls that lead there */
    uint32_t *seen, round;
    uint32_t *queue;
    VEC(uint32_t) found; /* by the latest search; an instruction may be there twice */
    struct arena *arena;
};

struct cause_search causes_prepare(struct arena *arena, const struct gpu_function *function);

/* Those that have raised a scoreboard which it waits for, with no other wait for it in between. */
void causes_of_wait(struct cause_search *search, uint32_t index);

/* The stores and atomics on the ways to an exit. A warp that drains is sampled just after that. */
void causes_of_drain(struct cause_search *search, uint32_t index);
