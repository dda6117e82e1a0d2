/* The facts of each kernel whose code the trace holds. It sees no event. */
#pragma once

#include "report/analyses/kernel_times.h"
#include "report/code/facts.h"

struct kernel_code {
    const struct kernel_times *times;
    SIDE_TABLE(struct code_facts) by_kernel;
};

/* Never NULL. Of kernels that share a name, it is the one that was launched in the main shape. */
static inline const struct code_facts *kernel_code_of(const struct kernel_code *code,
                                                      const struct kernel *kernel)
{
    return SIDE_READ(code->by_kernel, kernel->index);
}

/* NULL, or what level 3 should look into, as a clause that can follow the kernel's name. */
const char *kernel_code_suspicion(const struct code_facts *facts);

extern const struct analysis kernel_code_analysis;
