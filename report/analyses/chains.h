/* Finds the chains of kernels that could be fused or left out, from their order and their tensors.
 */
#pragma once

#include "report/analyses/chain_total.h"
#include "report/analyses/tensor_lag.h"
#include "report/symbols/kernel_roles.h"

struct product_run {
    uint64_t product, launches;
    uint64_t ns; /* with the copies that put its operands in order */
};

/* One GPU's latest work. */
struct open_chain {
    struct tensor_lag tensors;
    uint64_t stream, launched;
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

/* What is left of the optimizer's time once it is fused. */
uint64_t chains_fused_optimizer_ns(const struct chains *chains);

extern const struct analysis chains_analysis;
