/* aarch64. Include arch.h instead. */
#pragma once

#include <stdint.h>

#define ARCH_CLOCK_SOURCE "arch_sys_counter"

/* The symbol versions under which the C library has dlsym, newest first. */
#define ARCH_DLSYM_VERSIONS "GLIBC_2.34", "GLIBC_2.17"

/* How far the code of the C library's string functions surely reaches around their entry points. */
enum {
    ARCH_STRING_CODE_BEFORE = 0,
    ARCH_MEMSET_SIZE = 0xe0,
    ARCH_MEMMOVE_SIZE = 0xb0,
    ARCH_MEMCMP_SIZE = 0xe0,
};

/* `yield` does nothing on a core with one hardware thread. This waits about as long as x86's. */
static inline void arch_pause(void)
{
    __asm__ volatile("isb");
}

static inline void arch_prefetch_for_writing(const void *address)
{
    __builtin_prefetch(address, 1);
}

/* Before Armv8.6 the counter may tick at only some megahertz, which is too coarse: it reads 0. */
static inline uint64_t arch_cycles(void)
{
    enum { SLOWEST_HZ = 1000000000 };
    uint64_t frequency, count;

    __asm__("mrs %0, cntfrq_el0" : "=r"(frequency));
    __asm__ volatile("isb; mrs %0, cntvct_el0" : "=r"(count) : : "memory");
    return frequency >= SLOWEST_HZ ? count : 0;
}

/* Where a function's return address is, given its __builtin_frame_address(0). */
static inline const uintptr_t *arch_return_place_of_frame(const void *frame)
{
    return (const uintptr_t *)frame + 1;
}

/* A call leaves its return address in a register, which the callee saves in its frame record. */
static inline const uintptr_t *arch_return_place(uintptr_t callee_fp, uintptr_t caller_sp)
{
    return callee_fp && callee_fp < caller_sp ? arch_return_place_of_frame((const void *)callee_fp)
                                              : 0;
}
