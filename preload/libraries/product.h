/* What a library's call computes, and how its kernels come to carry that. Any thread. */
#pragma once

#include "preload/libraries/library_call.h"

enum { PRODUCT_MAX_RANK = 5 };

enum tensor_role { TENSOR_X, TENSOR_W, TENSOR_Y, TENSOR_ROLES };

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
    };
};

enum number_type product_number_type(int cuda_type);

/* Makes the call. The kernels that it launches meanwhile are recorded as this product's. */
int product_run(const struct library_call *call, const struct product_arguments *product);
