/* aarch64. Include snapshot.h instead. */
#pragma once

#include <asm/perf_regs.h>
#include <string.h>

#define ARCH_UNWIND_LIBRARY "libunwind-aarch64.so.8"
#define ARCH_UNWIND_IP UNW_AARCH64_PC
#define ARCH_UNWIND_FP UNW_AARCH64_X29
#define ARCH_UNWIND_LINK UNW_AARCH64_X30

/* From this Linux on, a CPU-time timer fires only on the way back to user code. */
enum { ARCH_QUIET_TIMERS_MAJOR = 5, ARCH_QUIET_TIMERS_MINOR = 16 };

enum { ARCH_PERF_REGISTER_COUNT = 4 };
#define ARCH_PERF_REGISTERS                                                                        \
    (UINT64_C(1) << PERF_REG_ARM64_X29 | UINT64_C(1) << PERF_REG_ARM64_LR |                        \
     UINT64_C(1) << PERF_REG_ARM64_SP | UINT64_C(1) << PERF_REG_ARM64_PC)

static inline struct registers
arch_registers_of_perf(const uint64_t values[ARCH_PERF_REGISTER_COUNT])
{
    return (struct registers){.fp = values[0], .link = values[1], .sp = values[2], .ip = values[3]};
}

static inline struct registers arch_registers_of_signal(const ucontext_t *context)
{
    const mcontext_t *saved = &context->uc_mcontext;

    return (struct registers){
        .ip = saved->pc, .sp = saved->sp, .fp = saved->regs[29], .link = saved->regs[30]};
}

/* Whether `code`, which ends at `address`, ends in a call. `target` is 0 unless that names one. */
static inline bool arch_call_before(const uint8_t code[ARCH_CALL_BYTES], uintptr_t address,
                                    uintptr_t *target)
{
    enum { SIGN = 1 << 25 };
    const uint32_t bl_mask = 0xfc000000, bl = 0x94000000, blr_mask = 0xfffffc1f, blr = 0xd63f0000;
    uint32_t last;

    memcpy(&last, code + ARCH_CALL_BYTES - sizeof last, sizeof last);

    uintptr_t distance = ((uintptr_t)((last & ~bl_mask) ^ SIGN) - SIGN) * sizeof last;

    *target = (last & bl_mask) == bl ? address - sizeof last + distance : 0;
    return address % sizeof last == 0 && (*target || (last & blr_mask) == blr);
}

/* Whether this is the start of a linker's stub, which jumps on through a table. */
static inline bool arch_is_stub(const uint8_t code[ARCH_CALL_BYTES])
{
    const uint32_t landing_pad = 0xd503245f, adrp_mask = 0x9f00001f, adrp_x16 = 0x90000010;
    uint32_t first[2];

    memcpy(first, code, sizeof first);
    return (first[first[0] == landing_pad] & adrp_mask) == adrp_x16;
}

/* The forms that x86-64's older system calls take here. `pause` is a ppoll of no descriptors. */
#define ARCH_SLEEP_CALLS SYS_nanosleep
#define ARCH_SELECT_CALLS SYS_ppoll
#define ARCH_POLL_CALLS SYS_epoll_pwait
#define ARCH_FILE_CALLS SYS_faccessat, SYS_renameat, SYS_unlinkat, SYS_mkdirat
