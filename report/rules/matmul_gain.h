/* Why a product leaves tensor cores idle, and what it would take on them, by a roofline. */
#pragma once

#include "report/analyses/products.h"

enum matmul_fault {
    MATMUL_SOUND,
    MATMUL_FLOATS,
    MATMUL_FLOAT_CONVOLUTION,
    MATMUL_PEDANTIC,
    MATMUL_MISALIGNED,
    MATMUL_UNMIXED, /* floats on tensor cores, which autocast would make bfloat16 */
    MATMUL_FAULTS,
};

struct matmul_remedy {
    enum matmul_fault fault;
    uint64_t ns; /* of one call, once that is mended */
};

struct matmul_remedy matmul_gain_remedy(const struct record_product *product,
                                        const struct catalog *catalog, uint64_t device);
