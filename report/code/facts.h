/* What a kernel's code shows before it runs, with the functions that it calls. One thread at a
 * time. */
#pragma once

#include "report/code/functions.h"

/* Counts are of instructions in the code, and not of how often they ran. */
struct code_facts {
    const struct gpu_function *function; /* NULL if the trace lacks the kernel's code */
    bool is_debug;                       /* compiled with -G */

    /* The rest is known only if `instructions` is not 0. */
    uint32_t instructions, loops;
    uint32_t by_kind[SASS_CLASSES];
    uint32_t by_space[SPACE_GENERIC + 1]; /* loads and stores */
    bool is_unscheduled;                  /* each instruction waits for the one before */

    bool knows_spills;
    uint32_t spills, spills_in_loops;
    uint32_t locals_in_loops; /* loads and stores of local memory that are not known as spills */
    bool converts_in_loop;    /* from float to double, and back */
    bool waits;               /* in a loop it reads a clock, sleeps, or does little but poll */
};

struct code_facts facts_gather(const struct catalog *catalog, const struct gpu_function *kernel);
