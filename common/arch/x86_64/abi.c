#include "common/arch/abi.h"

#include <sys/syscall.h>

/* dlsym leaves by a jump, since RTLD_NEXT and RTLD_DEFAULT depend on the return address. */
__asm__(".pushsection .text\n"
        ".globl dlsym\n"
        ".type dlsym, @function\n"
        "dlsym:\n"
        "    .cfi_startproc\n"
        "    endbr64\n"
        "    sub $24, %rsp\n"
        "    .cfi_adjust_cfa_offset 24\n"
        "    mov %rdi, (%rsp)\n"
        "    mov %rsi, 8(%rsp)\n"
        "    call abi_choose_dlsym\n"
        "    mov (%rsp), %rdi\n"
        "    mov 8(%rsp), %rsi\n"
        "    add $24, %rsp\n"
        "    .cfi_adjust_cfa_offset -24\n"
        "    jmp *%rax\n"
        "    .cfi_endproc\n"
        ".size dlsym, .-dlsym\n"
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
