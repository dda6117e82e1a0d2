/* What a kernel's loads and stores of local memory cost it. */
#pragma once

#include "report/analyses/model.h"

enum local_use { LOCAL_SPILLS, LOCAL_ARRAYS };

struct local_cost {
    double remaining;         /* of the kernel's time, without them; 1 if that cannot be told */
    double instruction_share; /* of all that the kernel runs */
    uint32_t hottest;         /* the index of one of them, on the line that has most */
};

/* The kernel's code must be known, and its spills. */
struct local_cost local_cost_of(const struct model *model, const struct kernel *kernel,
                                enum local_use use);

/* About how many registers a thread needs to spill none, or all that it can have. */
uint64_t local_cost_registers_wanted(const struct gpu_function *function);
