#include "tests/sim/libraries/libraries.h"

#include <stdio.h>
#include <string.h>

enum { INVALID_VALUE = 7 };

#define GIVE(member) give(&(member), sizeof(member), value, size, written)

static int give(const void *member, uint64_t its_size, void *value, uint64_t size,
                uint64_t *written)
{
    if (size != its_size)
        return INVALID_VALUE;
    memcpy(value, member, *written = size);
    return 0;
}

int cublasLtMatmulDescGetAttribute(const struct blas_operation *operation, int attribute,
                                   void *value, uint64_t size, uint64_t *written)
{
    return attribute == CUBLASLT_MATMUL_DESC_COMPUTE_TYPE ? GIVE(operation->compute)
           : attribute == CUBLASLT_MATMUL_DESC_TRANSA     ? GIVE(operation->turn_a)
           : attribute == CUBLASLT_MATMUL_DESC_TRANSB     ? GIVE(operation->turn_b)
                                                          : INVALID_VALUE;
}

int cublasLtMatrixLayoutGetAttribute(const struct blas_layout *layout, int attribute, void *value,
                                     uint64_t size, uint64_t *written)
{
    return attribute == CUBLASLT_MATRIX_LAYOUT_TYPE          ? GIVE(layout->type)
           : attribute == CUBLASLT_MATRIX_LAYOUT_ROWS        ? GIVE(layout->rows)
           : attribute == CUBLASLT_MATRIX_LAYOUT_COLS        ? GIVE(layout->columns)
           : attribute == CUBLASLT_MATRIX_LAYOUT_LD          ? GIVE(layout->distance)
           : attribute == CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT ? GIVE(layout->batch)
                                                             : INVALID_VALUE;
}

int cublasLtMatmul(void *handle, const struct blas_operation *operation, const void *alpha,
                   uintptr_t a, const struct blas_layout *a_layout, uintptr_t b,
                   const struct blas_layout *b_layout, const void *beta, uintptr_t c,
                   const struct blas_layout *c_layout, uintptr_t d,
                   const struct blas_layout *d_layout, const void *algorithm, void *space,
                   uint64_t space_size, void *stream)
{
    printf("%p %p %lx %lx %p %lx %lx %p %p %lu\n", handle, alpha, a, b, beta, c, d, algorithm,
           space, space_size);
    if (!operation || !a_layout || !b_layout || !c_layout || !d_layout)
        return INVALID_VALUE;
    return library_launch("gemm", stream);
}
