/* Writes a function's machine code, attributes and lines into the trace, undecoded. Any thread. */
#pragma once

#include "collector/code/cubins.h"

/* Less important code may not take the trace's last room. Each value divides that room. */
enum code_portion { PORTION_ALL = 1, PORTION_HALF = 2 };

struct stored_code {
    uint32_t code, line_table; /* ids, or 0 */
};

/* Stores it once, and with it the separately compiled functions that it calls. */
struct stored_code function_code_store(const struct cubin *cubin,
                                       const struct cubin_function *function,
                                       enum code_portion portion);
