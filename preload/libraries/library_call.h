/*
 * An intercepted call of cuBLAS, cuDNN, cuFFT, NCCL or MPI, and the row that describes it.
 * None of those takes a floating-point number, and each argument but NCCL's unique id is one word.
 */
#pragma once

#include "common/arch/abi.h"
#include "common/trace/values.h"

#include <stdbool.h>
#include <stddef.h>

enum { LIBRARY_WORDS = 23, LIBRARY_HELPERS = 3 };

enum library_flag {
    HAS_WIDE_SIZES = 1 << 0,
    HAS_TYPES = 1 << 1,    /* each matrix is followed by its type */
    HAS_COMPUTE = 1 << 2,  /* the compute type and the algorithm come last */
    HAS_POINTERS = 1 << 3, /* a batch, given as arrays of pointers */
    HAS_STRIDES = 1 << 4,  /* a batch, at even distances */
    MAKES_HANDLE = 1 << 5, /* the first argument receives the plan */
};

struct library_call;

/* Arguments are numbered from 1; 0 means that there is none. Members have the headers' names. */
struct library_function {
    const char *name;
    uint8_t arguments;
    int (*hook)(struct library_call *call);
    const char *helpers[LIBRARY_HELPERS]; /* other functions of the library that the hook calls */
    unsigned flags;
    enum number_type elements;
    enum product_kind kind;
    uint8_t x, w, y, convolution;
    uint8_t rank, type, output_type, batch;
    const struct exchange_form *form; /* of a call of MPI or NCCL */
};

/* A function in one loaded copy of its library. */
struct library_binding {
    const struct library_function *function;
    uintptr_t address, helpers[LIBRARY_HELPERS];
    uintptr_t library; /* where that copy is loaded */
};

struct library_call {
    const struct library_binding *binding;
    word words[LIBRARY_WORDS];
};

static inline word library_word(const struct library_call *call, unsigned number)
{
    return call->words[number - 1];
}

/* The upper half of a word that holds an int is junk. */
static inline int library_int(const struct library_call *call, unsigned number)
{
    return (int)library_word(call, number);
}

static inline void *library_pointer(const struct library_call *call, unsigned number)
{
    return (void *)library_word(call, number);
}

/* These return the library's status, which is 0 for success. */
int library_forward(const struct library_call *call);

static inline int library_ask(const struct library_call *call, size_t helper, word w0, word w1,
                              word w2, word w3, word w4, word w5)
{
    return ((int (*)(word, word, word, word, word, word))call->binding->helpers[helper])(
        w0, w1, w2, w3, w4, w5);
}

int cublas_gemm(struct library_call *call);
int cublas_matmul(struct library_call *call);

int cudnn_convolve(struct library_call *call);
int cudnn_set_attribute(struct library_call *call);
int cudnn_get_attribute(struct library_call *call);
int cudnn_destroy(struct library_call *call);
int cudnn_execute(struct library_call *call);

int cufft_plan(struct library_call *call);
int cufft_destroy(struct library_call *call);
int cufft_execute(struct library_call *call);
