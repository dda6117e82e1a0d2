#include "tests/sim/libraries/libraries.h"

#include <dlfcn.h>
#include <stdio.h>

enum { NOT_INITIALIZED = 1, INVALID_VALUE = 7 };

/* Each version keeps its mode in its own way, so that asking the wrong one shows. */
int cublasGetMathMode(const struct blas_handle *handle, int *mode)
{
    *mode = handle->mode - VERSION;
    return 0;
}

/* It goes on through cuBLASLt, and by a route that cuprof sees. */
int cublasSgemm_v2(const struct blas_handle *handle, int turn_a, int turn_b, int m, int n, int k,
                   const void *alpha, uintptr_t a, int lda, uintptr_t b, int ldb, const void *beta,
                   uintptr_t c, int ldc)
{
    const struct blas_layout layout = {CUDA_R_32F, 1, m, n, ldc};
    __typeof__(cublasLtMatmul) *matmul;

    printf("cuBLAS %d: %d %d %d %d %d %lx %d %lx %d %lx %d\n", VERSION, turn_a, turn_b, m, n, k, a,
           lda, b, ldb, c, ldc);
    if (!handle || m < 0)
        return handle ? INVALID_VALUE : NOT_INITIALIZED;
    *(void **)&matmul = dlsym(dlopen("libcublasLt.so.13", RTLD_NOW), "cublasLtMatmul");
    return matmul(NULL, &(struct blas_operation){CUBLAS_COMPUTE_32F}, alpha, a, &layout, b, &layout,
                  beta, c, &layout, c, &layout, NULL, NULL, 0, handle->stream) ||
           library_launch("reduce", handle->stream);
}

int cublasZgemmBatched(const struct blas_handle *handle, int turn_a, int turn_b, int m, int n,
                       int k, const void *alpha, uintptr_t a, int lda, uintptr_t b, int ldb,
                       const void *beta, uintptr_t c, int ldc, int batch)
{
    printf("%d %d %d %d %d %p %lx %d %lx %d %p %lx %d %d\n", turn_a, turn_b, m, n, k, alpha, a, lda,
           b, ldb, beta, c, ldc, batch);
    return library_launch("gemm", handle->stream);
}

int cublasGemmStridedBatchedEx_64(const struct blas_handle *handle, int turn_a, int turn_b,
                                  int64_t m, int64_t n, int64_t k, const void *alpha, uintptr_t a,
                                  int a_type, int64_t lda, int64_t a_stride, uintptr_t b,
                                  int b_type, int64_t ldb, int64_t b_stride, const void *beta,
                                  uintptr_t c, int c_type, int64_t ldc, int64_t c_stride,
                                  int64_t batch, int compute, int algorithm)
{
    printf("%d %d %ld %ld %ld %p %lx %d %ld %ld %lx %d %ld %ld %p %lx %d %ld %ld %ld %d %d\n",
           turn_a, turn_b, m, n, k, alpha, a, a_type, lda, a_stride, b, b_type, ldb, b_stride, beta,
           c, c_type, ldc, c_stride, batch, compute, algorithm);
    return library_launch("gemm", handle->stream);
}
