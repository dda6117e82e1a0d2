#include "common/arch/abi.h"

#include <sys/syscall.h>

/* Under branch protection, a jump may land on a function's start only through x16 or x17. */
__asm__(".pushsection .text\n"
        ".irp name, dlopen, dlsym\n"
        ".globl \\name\n"
        ".type \\name, %function\n"
        ".p2align 2\n"
        "\\name\\():\n"
        "    .cfi_startproc\n"
        "    hint 34\n" /* bti c, which older assemblers cannot spell */
        "    stp x29, x30, [sp, -32]!\n"
        "    .cfi_def_cfa_offset 32\n"
        "    .cfi_offset x29, -32\n"
        "    .cfi_offset x30, -24\n"
        "    mov x29, sp\n"
        "    stp x0, x1, [sp, 16]\n"
        "    bl abi_choose_\\name\n"
        "    mov x16, x0\n"
        "    ldp x0, x1, [sp, 16]\n"
        "    ldp x29, x30, [sp], 32\n"
        "    .cfi_restore x29\n"
        "    .cfi_restore x30\n"
        "    .cfi_def_cfa_offset 0\n"
        "    br x16\n"
        "    .cfi_endproc\n"
        ".size \\name, .-\\name\n"
        ".endr\n"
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

/*
 * The eight registers are stored below a copy of the caller's words, so that they make one array.
 * x8 holds the address of the result.
 */
__asm__(".pushsection .text\n"
        ".globl abi_wrappers\n"
        ".hidden abi_wrappers\n"
        ".type abi_wrappers, %function\n"
        ".p2align 4\n"
        "abi_wrappers:\n"
        "    .cfi_startproc\n"
        "    .cfi_personality 0x1b, abi_unwind_wrapped\n"
        "    .irp number, 0, 1, 2, 3\n"
        "    hint 34\n"
        "    mov w9, \\number\n"
        "    b 1f\n"
        "    .p2align 4\n"
        "    .endr\n"
        "1:  stp x29, x30, [sp, -96]!\n"
        "    .cfi_def_cfa_offset 96\n"
        "    .cfi_offset x29, -96\n"
        "    .cfi_offset x30, -88\n"
        "    mov x29, sp\n"
        "    .cfi_def_cfa_register x29\n"
        "    str x8, [x29, 16]\n"
        "    .irp n, 0, 1, 2, 3, 4, 5, 6, 7\n"
        "    str d\\n, [x29, 32 + 8 * \\n]\n"
        "    .endr\n"
        "    add x10, x29, 96 + 8 * 32\n"
        "    .rept 16\n"
        "    ldp x11, x12, [x10, -16]!\n"
        "    stp x11, x12, [sp, -16]!\n"
        "    .endr\n"
        "    sub sp, sp, 64\n"
        "    .irp n, 0, 1, 2, 3, 4, 5, 6, 7\n"
        "    str x\\n, [sp, 8 * \\n]\n"
        "    .endr\n"
        "    mov w0, w9\n"
        "    mov x1, sp\n"
        "    bl abi_before_wrapped\n"
        "    mov x16, x0\n"
        "    .irp n, 0, 1, 2, 3, 4, 5, 6, 7\n"
        "    ldr x\\n, [sp, 8 * \\n]\n"
        "    ldr d\\n, [x29, 32 + 8 * \\n]\n"
        "    .endr\n"
        "    ldr x8, [x29, 16]\n"
        "    add sp, sp, 64\n"
        "    blr x16\n"
        "    bl abi_after_wrapped\n"
        "    mov sp, x29\n"
        "    ldp x29, x30, [sp], 96\n"
        "    .cfi_restore x29\n"
        "    .cfi_restore x30\n"
        "    .cfi_def_cfa sp, 0\n"
        "    ret\n"
        "    .cfi_endproc\n"
        ".size abi_wrappers, .-abi_wrappers\n"
        ".popsection\n");

/* The result's address comes in x8. */
__asm__(".pushsection .text\n"
        ".globl abi_null_smart_pointer\n"
        ".hidden abi_null_smart_pointer\n"
        ".type abi_null_smart_pointer, %function\n"
        ".p2align 2\n"
        "abi_null_smart_pointer:\n"
        "    .cfi_startproc\n"
        "    hint 34\n"
        "    str xzr, [x8]\n"
        "    adrp x16, abi_before_null_smart_pointer\n"
        "    ldr x16, [x16, :lo12:abi_before_null_smart_pointer]\n"
        "    br x16\n"
        "    .cfi_endproc\n"
        ".size abi_null_smart_pointer, .-abi_null_smart_pointer\n"
        ".popsection\n");

void (*abi_before_null_smart_pointer)(const void *argument);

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
