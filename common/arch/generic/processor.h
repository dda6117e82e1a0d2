/* For a processor on which cuprof only reads traces. Include arch.h instead. */
#pragma once

#include <stdint.h>

static inline void arch_pause(void)
{
}

static inline void arch_prefetch_for_writing(const void *address)
{
    __builtin_prefetch(address, 1);
}

static inline uint64_t arch_cycles(void)
{
    return 0;
}
