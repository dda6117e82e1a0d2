// slow-matmul: products in float32 leave the tensor cores idle. Link with -lcublas.
#include "example.cuh"

#include <cublas_v2.h>

static const int SIZE = 4096, STEPS = 100;
static const size_t COUNT = size_t{SIZE} * SIZE;

__global__ void fill(float *values)
{
    size_t i = blockIdx.x * size_t{blockDim.x} + threadIdx.x;

    values[i] = i % 7;
}

static void require(cublasStatus_t status)
{
    if (status == CUBLAS_STATUS_SUCCESS)
        return;
    fprintf(stderr, "cuBLAS: %s\n", cublasGetStatusString(status));
    exit(1);
}

// Small whole numbers lose nothing in TF32, so both ways give the same result. Most data would not.
static unsigned square(cublasMath_t mode)
{
    const float one = 1, zero = 0;
    unsigned *result = device_zeros(2 * COUNT);
    float *c = reinterpret_cast<float *>(result), *a = c + COUNT;
    cublasHandle_t blas;

    fill<<<blocks_for(COUNT), 256>>>(a);
    require(cublasCreate(&blas));
    require(cublasSetMathMode(blas, mode));
    for (int i = 0; i < STEPS; i++)
        require(cublasSgemm(blas, CUBLAS_OP_T, CUBLAS_OP_N, SIZE, SIZE, SIZE, &one, a, SIZE, a,
                            SIZE, &zero, c, SIZE));
    require(cublasDestroy(blas));
    return finish(result);
}

static unsigned wasteful()
{
    return square(CUBLAS_DEFAULT_MATH);
}

static unsigned mended()
{
    return square(CUBLAS_TF32_TENSOR_OP_MATH);
}

int main(int argc, char **argv)
{
    return run_example(argc, argv, wasteful, mended);
}
