#include "common/arch/abi.h"

#include <sys/syscall.h>

__asm__(".pushsection .text\n"
        ".irp name, dlopen, dlsym\n"
        ".globl \\name\n"
        ".type \\name, @function\n"
        "\\name\\():\n"
        "    .cfi_startproc\n"
        "    endbr64\n"
        "    sub $24, %rsp\n"
        "    .cfi_adjust_cfa_offset 24\n"
        "    mov %rdi, (%rsp)\n"
        "    mov %rsi, 8(%rsp)\n"
        "    call abi_choose_\\name\n"
        "    mov (%rsp), %rdi\n"
        "    mov 8(%rsp), %rsi\n"
        "    add $24, %rsp\n"
        "    .cfi_adjust_cfa_offset -24\n"
        "    jmp *%rax\n"
        "    .cfi_endproc\n"
        ".size \\name, .-\\name\n"
        ".endr\n"
        ".popsection\n");

// clang-format off
__asm__(".pushsection .text\n"
        ".globl syscall\n"
        ".type syscall, @function\n"
        "syscall:\n"
        "    .cfi_startproc\n"
        "    endbr64\n"
        "    cmp $" ABI_TEXT(SYS_seccomp) ", %edi\n"
        "    je abi_confining_syscall\n"
        "    cmp $" ABI_TEXT(SYS_prctl) ", %edi\n"
        "    je abi_confining_syscall\n"
        "    cmp $" ABI_TEXT(SYS_sigaltstack) ", %edi\n"
        "    je abi_confining_syscall\n"
        "    cmp $" ABI_TEXT(SYS_unshare) ", %edi\n"
        "    je abi_confining_syscall\n"
        "    cmp $" ABI_TEXT(SYS_setns) ", %edi\n"
        "    je abi_confining_syscall\n"
        "    jmp *abi_next_syscall(%rip)\n"
        "    .cfi_endproc\n"
        ".size syscall, .-syscall\n"
        ".popsection\n");
// clang-format on

/*
 * The six registers are pushed below a copy of the caller's words, so that they make one array. The
 * first holds the address of the result.
 */
__asm__(".pushsection .text\n"
        ".globl abi_wrappers\n"
        ".hidden abi_wrappers\n"
        ".type abi_wrappers, @function\n"
        ".p2align 4\n"
        "abi_wrappers:\n"
        "    .cfi_startproc\n"
        "    .cfi_personality 0x1b, abi_unwind_wrapped\n"
        "    .irp number, 0, 1, 2, 3\n"
        "    endbr64\n"
        "    mov $\\number, %r11d\n"
        "    jmp 1f\n"
        "    .p2align 4\n"
        "    .endr\n"
        "1:  push %rbp\n"
        "    .cfi_def_cfa_offset 16\n"
        "    .cfi_offset %rbp, -16\n"
        "    mov %rsp, %rbp\n"
        "    .cfi_def_cfa_register %rbp\n"
        "    sub $64, %rsp\n"
        "    .irp n, 0, 1, 2, 3, 4, 5, 6, 7\n"
        "    movq %xmm\\n, 8 * \\n - 64(%rbp)\n"
        "    .endr\n"
        "    mov $32, %eax\n"
        "2:  push 8(%rbp, %rax, 8)\n"
        "    dec %eax\n"
        "    jnz 2b\n"
        "    .irp name, r9, r8, rcx, rdx, rsi, rdi\n"
        "    push %\\name\n"
        "    .endr\n"
        "    mov %r11d, %edi\n"
        "    lea 8(%rsp), %rsi\n"
        "    call abi_before_wrapped\n"
        "    .irp name, rdi, rsi, rdx, rcx, r8, r9\n"
        "    pop %\\name\n"
        "    .endr\n"
        "    .irp n, 0, 1, 2, 3, 4, 5, 6, 7\n"
        "    movq 8 * \\n - 64(%rbp), %xmm\\n\n"
        "    .endr\n"
        "    call *%rax\n"
        "    mov %rax, (%rsp)\n"
        "    call abi_after_wrapped\n"
        "    mov (%rsp), %rax\n"
        "    leave\n"
        "    .cfi_def_cfa %rsp, 8\n"
        "    ret\n"
        "    .cfi_endproc\n"
        ".size abi_wrappers, .-abi_wrappers\n"
        ".popsection\n");

/* The result's address comes first, and must be returned too. */
static __attribute__((used)) void **null_smart_pointer(void **result, const void *argument)
{
    abi_before_null_smart_pointer(argument);
    *result = 0;
    return result;
}

__asm__(".globl abi_null_smart_pointer\n"
        ".hidden abi_null_smart_pointer\n"
        ".set abi_null_smart_pointer, null_smart_pointer\n");

void (*abi_before_null_smart_pointer)(const void *argument);

static long plain_syscall(long number, word w0, word w1, word w2, word w3, word w4, word w5)
{
    register word r10 __asm__("r10") = w3, r8 __asm__("r8") = w4, r9 __asm__("r9") = w5;

    __asm__ volatile("syscall"
                     : "+a"(number)
                     : "D"(w0), "S"(w1), "d"(w2), "r"(r10), "r"(r8), "r"(r9)
                     : "rcx", "r11", "memory");
    return abi_result_of_kernel(number);
}

long (*abi_next_syscall)(long number, ...) = (long (*)(long, ...))(void (*)(void))plain_syscall;
