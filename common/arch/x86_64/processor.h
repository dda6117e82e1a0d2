/* x86-64. Include arch.h instead. */
#pragma once

#include <stdint.h>

#define ARCH_CLOCK_SOURCE "tsc"

/* The symbol versions under which the C library has dlsym, newest first. */
#define ARCH_DLSYM_VERSIONS "GLIBC_2.34", "GLIBC_2.2.5"

/* How far the code of the C library's string functions reaches around their entry points. */
enum {
    ARCH_STRING_CODE_BEFORE = 0x100,
    ARCH_MEMSET_SIZE = 0x200,
    ARCH_MEMMOVE_SIZE = 0x900,
    ARCH_MEMCMP_SIZE = 0x300,
};

static inline void arch_pause(void)
{
    __builtin_ia32_pause();
}

/* The compiler's own hint asks only for a shared copy, unless it targets a newer processor. */
static inline void arch_prefetch_for_writing(const void *address)
{
    __asm__("prefetchw (%0)" : : "r"(address));
}

static inline uint64_t arch_cycles(void)
{
    return __builtin_ia32_rdtsc();
}

/* Where a call left its return address, which is just below the caller's stack pointer. */
static inline const uintptr_t *arch_return_place(uintptr_t callee_fp, uintptr_t caller_sp)
{
    (void)callee_fp;
    return (const uintptr_t *)caller_sp - 1;
}

/* Where a function's return address is, given its __builtin_frame_address(0). */
static inline const uintptr_t *arch_return_place_of_frame(const void *frame)
{
    return (const uintptr_t *)frame + 1;
}
