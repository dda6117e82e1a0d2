/*
 * Kernels that only carry tensors through memory, and could be fused or left out. A pass is one
 * such kernel, and a chain is the passes that follow one another on a stream.
 */
#pragma once

#include "report/analyses/tensor_lag.h"
#include "report/symbols/kernel_roles.h"

enum chain_kind {
    CHAIN_ATTENTION,   /* a softmax between two products, which write and read its scores */
    CHAIN_ELEMENTWISE, /* passes that hand a temporary tensor on */
    CHAIN_OPTIMIZER,
    CHAIN_IMAGE_LAYOUT,
    CHAIN_CAST, /* this and the next: a copy into a new tensor, and in no other chain */
    CHAIN_STRIDED_COPY,
    CHAIN_KINDS,
};

/* The chains of one kind whose main kernel has this stack. */
struct chain_total {
    enum chain_kind kind;
    const struct stack *stack;
    uint64_t count, launches, ns;
    uint64_t fused_ns; /* what would be left of `ns`; the optimizer's is not known chain by chain */
    uint64_t bytes;    /* of the largest tensor */
    uint64_t product;  /* that makes attention's scores */
};

struct chain_pass {
    const struct stack *stack;
    const struct kernel *kernel;
    uint64_t ns, address, bytes; /* the last two are of its largest new tensor, or 0 */
};

struct product_run {
    uint64_t product, launches, ns;
};

/* One GPU's latest work. */
struct open_chain {
    struct tensor_lag tensors;
    uint64_t stream;
    VEC(struct chain_pass) passes;
    bool has_temporary;
    struct product_run before[2];  /* the calls just before the passes, the latest first */
    const struct stack *attention; /* of the softmax, while products go on reading its scores */
    uint64_t scores;               /* the product that made those */
};

struct chains {
    VEC(struct chain_total *) totals;
    SIDE_TABLE(struct open_chain) by_device;
    SIDE_TABLE(uint64_t) optimizer_by_kernel; /* its time */
    uint64_t last_gains[CHAIN_KINDS];         /* of the chains that the latest kernel ended */
    struct map by_key;
    SIDE_TABLE(enum kernel_role) roles; /* a cache, by kernel */
    SIDE_TABLE(bool) updates;           /* a cache, by stack */
};

void chain_total_add(struct chain_total *sum, const struct chain_total *more);

/* What is left of the optimizer's time once it is fused. */
uint64_t chains_fused_optimizer_ns(const struct chains *chains);

extern const struct analysis chains_analysis;
