/*
 * What chains cost, and what would be left of that. A pass is a kernel that only carries tensors
 * through memory, and a chain is the passes that follow one another on a stream.
 */
#pragma once

#include "report/replay/kernels.h"

enum chain_kind {
    CHAIN_ATTENTION,   /* a softmax between two products, which write and read its scores */
    CHAIN_ELEMENTWISE, /* passes that hand a tensor on */
    CHAIN_OPTIMIZER,
    CHAIN_IMAGE_LAYOUT, /* conversions, which `count` counts, and kernels that are slow for NCHW */
    CHAIN_CAST,         /* into a new tensor, and in no other chain */
    CHAIN_STRIDED_COPY, /* into a new tensor */
    CHAIN_KINDS,
};

/* The chains of one kind whose main kernel has this stack. */
struct chain_total {
    enum chain_kind kind;
    const struct stack *stack;
    uint64_t count, launches, ns;
    uint64_t fused_ns; /* what would be left of `ns`; for the optimizer, only a first guess */
    uint64_t bytes;    /* of the largest tensor */
    uint64_t host_ns;  /* between their launches */

    /* Of attention: the product that makes its scores, and how often those are square and masked.
     */
    uint64_t product, masked;
};

struct chain_pass {
    const struct stack *stack;
    const struct kernel *kernel;
    uint64_t ns, host_ns;
    uint64_t address, bytes; /* of its largest new tensor, or 0 */
};

static inline bool chain_pass_repeats(const struct chain_pass *pass,
                                      const struct chain_pass *earlier)
{
    return pass->stack == earlier->stack && pass->kernel == earlier->kernel;
}

/* Of one chain, which has at least one pass. Its stack is that of the longest. */
struct chain_total chain_total_of(const struct chain_pass *passes, size_t count,
                                  enum chain_kind kind);

void chain_total_add(struct chain_total *sum, const struct chain_total *more);
