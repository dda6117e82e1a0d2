/* What sampling another thread needs to know about the processor and its system calls. */
#pragma once

#include "common/arch/arch.h"

#include <stdbool.h>
#include <ucontext.h>

/* All that unwinding usually needs. */
struct registers {
    uintptr_t ip, sp, fp;
    uintptr_t link; /* where a call leaves its return address, if that is a register; or 0 */
};

/* How many bytes before a return address arch_call_before reads. */
enum { ARCH_CALL_BYTES = 8 };

#ifdef __aarch64__
#include "common/arch/aarch64/sampling.h"
#else
#include "common/arch/x86_64/sampling.h"
#endif
