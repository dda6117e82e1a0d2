/* What a library's call computes, and how its kernels come to carry that. Any thread. */
#pragma once

#include "preload/libraries/library_call.h"

enum { PRODUCT_MAX_RANK = 5 };

enum operand_role { TENSOR_X, TENSOR_W, TENSOR_Y, TENSOR_ROLES };

/* Its bytes are hashed, so it has no padding. What does not apply is zero. */
struct product_arguments {
    uint8_t kind, input, output, math;
    uint8_t alignment, rank;
    char transposes[2];
    union {
        uint64_t tensors[TENSOR_ROLES][PRODUCT_MAX_RANK];
        struct {
            uint64_t m, n, k, batch;
        } matrices;
        struct {
            uint64_t sizes[3], batch;
        } transform;
        struct fused_products {
            uint64_t m, n, k, batch; /* of the one with the largest result */
            uint64_t count, operations;
        } fused;
    };
};

enum number_type product_number_type(int cuda_type);

struct attention {
    uint64_t heads; /* in the whole batch */
    uint64_t queries, keys, depth, value_depth;
    bool is_gradient;
};

struct fused_products product_of_attention(struct attention attention);

/* The thread's kernels are this product's from now on. `call` must outlive the process's calls. */
void product_begin(const char *call, const struct product_arguments *product);

/* Makes the call. The kernels that it launches meanwhile are recorded as this product's. */
int product_run(const struct library_call *call, const struct product_arguments *product);
