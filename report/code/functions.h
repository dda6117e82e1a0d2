/* The kernels and device functions whose code a trace holds, decoded. One thread at a time. */
#pragma once

#include "report/code/loops.h"
#include "report/input/catalog.h"

/* How the compiler came by its limit on registers. */
enum register_cap { CAP_OF_HARDWARE, CAP_OF_LAUNCH_BOUNDS, CAP_OF_OPTION };

struct gpu_function {
    const struct record_code *record;
    const char *symbol;

    /* By offset / SASS_SIZE. None if the architecture is unknown, or the code was not stored. */
    const struct sass_instruction *instructions;
    uint32_t count;
    struct code_loops loops;

    const bool *is_spill; /* for each instruction; NULL if they cannot be told from arrays */
    uint32_t most_registers;
    enum register_cap cap;
};

/* NULL if the id is not defined. A sampled instruction has its function's id as `code`. */
const struct gpu_function *gpu_function_get(const struct catalog *catalog, uint64_t id);

/* The separately compiled function that the instruction at `index` calls, or NULL. */
const struct gpu_function *gpu_function_callee(const struct catalog *catalog,
                                               const struct gpu_function *caller, uint32_t index);

/* The code of the kernels that are launched in this shape, or NULL. */
const struct gpu_function *gpu_function_launched(const struct catalog *catalog,
                                                 const struct record_shape *shape);
