/* What cuprof needs from the processor that it runs on. Each has a folder here with all of it. */
#pragma once

#include <stdint.h>

/* Inside a spin: lets the other hardware thread of the core run. */
static inline void arch_pause(void);

/* A hint for memory that this thread will write and another has been reading. */
static inline void arch_prefetch_for_writing(const void *address);

/* A counter that is cheap to read. It is steady if Linux's clock source is ARCH_CLOCK_SOURCE. */
static inline uint64_t arch_cycles(void);

#ifdef __x86_64__
#include "common/arch/x86_64/processor.h"
#elif defined __aarch64__
#include "common/arch/aarch64/processor.h"
#else
#include "common/arch/generic/processor.h"
#endif
