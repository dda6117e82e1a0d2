/*
 * What the shim assumes of the processor's calling convention. Each processor's abi.c has the
 * exported dlopen, dlsym and syscall.
 *
 * On x86-64, the first six integer or pointer arguments travel in registers and the rest, with any
 * large structure, on the stack, which the caller cleans up. A function that takes fourteen words
 * and passes them on therefore stands in for any entry point with no floating-point argument and
 * at most 64 bytes on the stack. Words that the caller never passed are junk, and stay unread.
 *
 * aarch64 has eight such registers, and passes a structure of over 16 bytes as one word that points
 * to a copy. An argument that follows such a structure is therefore not the same word on both.
 */
#pragma once

#include <errno.h>
#include <stdint.h>

#if !defined __x86_64__ && !defined __aarch64__
#error "the shim needs x86-64 or aarch64; configure with -Dprofiler=disabled for the report tool"
#endif

typedef uintptr_t word;

enum { ABI_WORDS = 14 };

#ifdef __aarch64__
enum { ABI_REGISTER_WORDS = 8, ABI_PASSES_STRUCTURES_BY_POINTER = 1 };
#else
enum { ABI_REGISTER_WORDS = 6, ABI_PASSES_STRUCTURES_BY_POINTER = 0 };
#endif

#define ABI_PARAMETERS                                                                             \
    word w0, word w1, word w2, word w3, word w4, word w5, word w6, word w7, word w8, word w9,      \
        word w10, word w11, word w12, word w13
#define ABI_ARGUMENTS w0, w1, w2, w3, w4, w5, w6, w7, w8, w9, w10, w11, w12, w13

typedef int (*abi_function)(ABI_PARAMETERS);
typedef void *(*dlopen_function)(const char *path, int mode);
typedef void *(*dlsym_function)(void *handle, const char *name);

static inline int abi_call(abi_function function, const word w[ABI_WORDS])
{
    return function(w[0], w[1], w[2], w[3], w[4], w[5], w[6], w[7], w[8], w[9], w[10], w[11], w[12],
                    w[13]);
}

/*
 * The exported dlopen and dlsym ask these which function to become. They leave by a jump, since
 * RUNPATH, $ORIGIN, the namespace, RTLD_NEXT and RTLD_DEFAULT all depend on the return address.
 */
dlopen_function abi_choose_dlopen(const char *path, int mode);
dlsym_function abi_choose_dlsym(void *handle, const char *name);

/*
 * The exported `syscall` becomes the first of these for seccomp, prctl, sigaltstack, unshare and
 * setns. For the rest it jumps to the second, so that a thread which waits there has no frame of
 * cuprof's. Until that is set to the C library's, it makes the call itself.
 */
#pragma GCC visibility push(hidden)
long abi_confining_syscall(long number, word w0, word w1, word w2, word w3, word w4);
extern long (*abi_next_syscall)(long number, ...);
#pragma GCC visibility pop

/*
 * Stand-ins for C++ functions that return an object, whatever their parameters, so long as at most
 * 32 words of those are on the stack. Each asks the first function below what to call, and shows it
 * the integer and pointer arguments. The second is told when that call returns, and the third is
 * the frame's personality routine, which hears of an exception that passes.
 */
enum { ABI_WRAPPERS = 4, ABI_WRAPPER_BYTES = 16 };

#pragma GCC visibility push(hidden)
extern const char abi_wrappers[ABI_WRAPPERS][ABI_WRAPPER_BYTES];
uintptr_t abi_before_wrapped(unsigned number, const word *arguments);
void abi_after_wrapped(void);
int abi_unwind_wrapped(int version, int actions);
#pragma GCC visibility pop

/*
 * For a C++ caller that expects a smart pointer back, which no C function can return. This one
 * passes its one argument to the next, and returns a null pointer.
 */
#pragma GCC visibility push(hidden)
void abi_null_smart_pointer(void);
extern void (*abi_before_null_smart_pointer)(const void *argument);
#pragma GCC visibility pop

static inline long abi_result_of_kernel(long result)
{
    enum { LAST_ERROR = 4095 };

    if (result >= 0 || result < -LAST_ERROR)
        return result;
    errno = (int)-result;
    return -1;
}

#define ABI_TEXT_OF(number) #number
#define ABI_TEXT(macro) ABI_TEXT_OF(macro)
