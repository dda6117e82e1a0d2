#include "common/arch/abi.h"

#include <sys/syscall.h>

/*
 * dlsym leaves by a jump, since RTLD_NEXT and RTLD_DEFAULT depend on the return address. Under
 * branch protection, a jump may land on a function's start only if it goes through x16 or x17.
 */
__asm__(".pushsection .text\n"
        ".globl dlsym\n"
        ".type dlsym, %function\n"
        ".p2align 2\n"
        "dlsym:\n"
        "    .cfi_startproc\n"
        "    hint 34\n" /* bti c, which older assemblers cannot spell */
        "    stp x29, x30, [sp, -32]!\n"
        "    .cfi_def_cfa_offset 32\n"
        "    .cfi_offset x29, -32\n"
        "    .cfi_offset x30, -24\n"
        "    mov x29, sp\n"
        "    stp x0, x1, [sp, 16]\n"
        "    bl abi_choose_dlsym\n"
        "    mov x16, x0\n"
        "    ldp x0, x1, [sp, 16]\n"
        "    ldp x29, x30, [sp], 32\n"
        "    .cfi_restore x29\n"
        "    .cfi_restore x30\n"
        "    .cfi_def_cfa_offset 0\n"
        "    br x16\n"
        "    .cfi_endproc\n"
        ".size dlsym, .-dlsym\n"
        ".popsection\n");

// clang-format off
__asm__(".pushsection .text\n"
        ".globl syscall\n"
        ".type syscall, %function\n"
        ".p2align 2\n"
        "syscall:\n"
        "    .cfi_startproc\n"
        "    hint 34\n"
        "    cmp w0, " ABI_TEXT(SYS_seccomp) "\n"
        "    b.eq 1f\n"
        "    cmp w0, " ABI_TEXT(SYS_prctl) "\n"
        "    b.eq 1f\n"
        "    cmp w0, " ABI_TEXT(SYS_sigaltstack) "\n"
        "    b.eq 1f\n"
        "    cmp w0, " ABI_TEXT(SYS_unshare) "\n"
        "    b.eq 1f\n"
        "    cmp w0, " ABI_TEXT(SYS_setns) "\n"
        "    b.eq 1f\n"
        "    adrp x16, abi_next_syscall\n"
        "    ldr x16, [x16, :lo12:abi_next_syscall]\n"
        "    br x16\n"
        "1:  b abi_confining_syscall\n"
        "    .cfi_endproc\n"
        ".size syscall, .-syscall\n"
        ".popsection\n");
// clang-format on

static long plain_syscall(long number, word w0, word w1, word w2, word w3, word w4, word w5)
{
    register long x8 __asm__("x8") = number;
    register word x0 __asm__("x0") = w0, x1 __asm__("x1") = w1, x2 __asm__("x2") = w2;
    register word x3 __asm__("x3") = w3, x4 __asm__("x4") = w4, x5 __asm__("x5") = w5;

    __asm__ volatile("svc 0"
                     : "+r"(x0)
                     : "r"(x8), "r"(x1), "r"(x2), "r"(x3), "r"(x4), "r"(x5)
                     : "memory");
    return abi_result_of_kernel((long)x0);
}

long (*abi_next_syscall)(long number, ...) = (long (*)(long, ...))(void (*)(void))plain_syscall;
