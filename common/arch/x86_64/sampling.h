/* x86-64. Include snapshot.h instead. */
#pragma once

#include <asm/perf_regs.h>
#include <string.h>

#define ARCH_UNWIND_LIBRARY "libunwind-x86_64.so.8"
#define ARCH_UNWIND_IP UNW_X86_64_RIP
#define ARCH_UNWIND_FP UNW_X86_64_RBP
#define ARCH_UNWIND_LINK (-1) /* there is none */

/* From this Linux on, a CPU-time timer fires only on the way back to user code. */
enum { ARCH_QUIET_TIMERS_MAJOR = 5, ARCH_QUIET_TIMERS_MINOR = 10 };

enum { ARCH_PERF_REGISTER_COUNT = 3 };
#define ARCH_PERF_REGISTERS (1U << PERF_REG_X86_BP | 1U << PERF_REG_X86_SP | 1U << PERF_REG_X86_IP)

static inline struct registers
arch_registers_of_perf(const uint64_t values[ARCH_PERF_REGISTER_COUNT])
{
    return (struct registers){.fp = values[0], .sp = values[1], .ip = values[2]};
}

static inline struct registers arch_registers_of_signal(const ucontext_t *context)
{
    const greg_t *saved = context->uc_mcontext.gregs;

    return (struct registers){(uintptr_t)saved[REG_RIP], (uintptr_t)saved[REG_RSP],
                              (uintptr_t)saved[REG_RBP]};
}

/* Whether `code`, which ends at `address`, ends in a call. `target` is 0 unless that names one. */
static inline bool arch_call_before(const uint8_t code[ARCH_CALL_BYTES], uintptr_t address,
                                    uintptr_t *target)
{
    enum { DIRECT_SIZE = 5, LONGEST_INDIRECT = 7 };
    const uint8_t *end = code + ARCH_CALL_BYTES;
    int32_t offset;

    memcpy(&offset, end - sizeof offset, sizeof offset);
    *target = end[-DIRECT_SIZE] == 0xe8 ? address + (uintptr_t)(intptr_t)offset : 0;
    for (int size = 2; !*target && size <= LONGEST_INDIRECT; size++)
        if (end[-size] == 0xff && (end[1 - size] & 0x38) == 0x10)
            return true;
    return *target;
}

/* Whether this is the start of a linker's stub, which jumps on through a table. */
static inline bool arch_is_stub(const uint8_t code[ARCH_CALL_BYTES])
{
    static const uint8_t landing_pad[] = {0xf3, 0x0f, 0x1e, 0xfa};

    code += memcmp(code, landing_pad, sizeof landing_pad) == 0 ? sizeof landing_pad : 0;
    code += code[0] == 0xf2;
    return code[0] == 0xff && code[1] == 0x25;
}

/* System calls that newer processors have only in other forms. */
#define ARCH_SLEEP_CALLS SYS_pause
#define ARCH_SELECT_CALLS SYS_select
#define ARCH_POLL_CALLS SYS_poll, SYS_epoll_wait
#define ARCH_FILE_CALLS SYS_open, SYS_stat, SYS_lstat, SYS_access, SYS_rename, SYS_unlink, SYS_mkdir
