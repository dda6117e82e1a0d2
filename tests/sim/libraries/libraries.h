/*
 * A few functions of cuBLAS, cuBLASLt, cuDNN and cuFFT, for the simulated driver. They compute
 * nothing: each prints what it was given and launches short kernels. The tests build them.
 */
#pragma once

#include "preload/libraries/nvidia_values.h"

#include <stdint.h>

/* For the libraries. */
__attribute__((visibility("hidden"))) int library_launch(const char *kernel, void *stream);

struct blas_handle {
    int mode;
    void *stream;
};

struct blas_layout {
    int32_t type, batch;
    int64_t rows, columns, distance;
};

struct blas_operation {
    int32_t compute, turn_a, turn_b;
};

int cublasGetMathMode(const struct blas_handle *handle, int *mode);
int cublasSgemm_v2(const struct blas_handle *handle, int turn_a, int turn_b, int m, int n, int k,
                   const void *alpha, uintptr_t a, int lda, uintptr_t b, int ldb, const void *beta,
                   uintptr_t c, int ldc);
int cublasZgemmBatched(const struct blas_handle *handle, int turn_a, int turn_b, int m, int n,
                       int k, const void *alpha, uintptr_t a, int lda, uintptr_t b, int ldb,
                       const void *beta, uintptr_t c, int ldc, int batch);
int cublasGemmStridedBatchedEx_64(const struct blas_handle *handle, int turn_a, int turn_b,
                                  int64_t m, int64_t n, int64_t k, const void *alpha, uintptr_t a,
                                  int a_type, int64_t lda, int64_t a_stride, uintptr_t b,
                                  int b_type, int64_t ldb, int64_t b_stride, const void *beta,
                                  uintptr_t c, int c_type, int64_t ldc, int64_t c_stride,
                                  int64_t batch, int compute, int algorithm);

int cublasLtMatmulDescGetAttribute(const struct blas_operation *operation, int attribute,
                                   void *value, uint64_t size, uint64_t *written);
int cublasLtMatrixLayoutGetAttribute(const struct blas_layout *layout, int attribute, void *value,
                                     uint64_t size, uint64_t *written);
int cublasLtMatmul(void *handle, const struct blas_operation *operation, const void *alpha,
                   uintptr_t a, const struct blas_layout *a_layout, uintptr_t b,
                   const struct blas_layout *b_layout, const void *beta, uintptr_t c,
                   const struct blas_layout *c_layout, uintptr_t d,
                   const struct blas_layout *d_layout, const void *algorithm, void *space,
                   uint64_t space_size, void *stream);

struct dnn_tensor {
    int type, sizes[4];
};

int cudnnGetTensorNdDescriptor(const struct dnn_tensor *tensor, int room, int *type, int *rank,
                               int *sizes, int *strides);
int cudnnGetFilterNdDescriptor(const struct dnn_tensor *filter, int room, int *type, int *format,
                               int *rank, int *sizes);
int cudnnGetConvolutionMathType(const int *convolution, int *math);
int cudnnConvolutionBackwardData(void *handle, const void *alpha, const struct dnn_tensor *w,
                                 const void *w_data, const struct dnn_tensor *y, const void *y_data,
                                 const int *convolution, int algorithm, void *space,
                                 uint64_t space_size, const void *beta, const struct dnn_tensor *x,
                                 void *x_data);

/* The heuristics give two engines, of which the first uses tensor cores. */
int cudnnBackendCreateDescriptor(int type, void **descriptor);
int cudnnBackendDestroyDescriptor(void *descriptor);
int cudnnBackendSetAttribute(void *descriptor, int attribute, int type, int64_t count,
                             const void *values);
int cudnnBackendGetAttribute(void *descriptor, int attribute, int type, int64_t room,
                             int64_t *count, void *values);
int cudnnBackendExecute(void *handle, void *plan, void *addresses);

/* There is one plan at a time, and its handle is 1. */
int cufftPlan2d(int *plan, int nx, int ny, int type);
int cufftXtMakePlanMany(int plan, int rank, const long long *sizes, const long long *in_embed,
                        long long in_stride, long long in_distance, int in_type,
                        const long long *out_embed, long long out_stride, long long out_distance,
                        int out_type, long long batch, uint64_t *space_size, int type);
int cufftXtExec(int plan, void *input, void *output, int direction);
int cufftDestroy(int plan);
