// A cuBLAS product, whose handle allocates for itself.
#include "../../../examples/example.cuh"

#include <cublas_v2.h>

#include <vector>

int main()
{
    const int n = 256;
    const float one = 1, zero = 0;
    std::vector<float> host(n * n, 2);
    float *a, *c;
    cublasHandle_t handle;

    CHECK(cudaMalloc(&a, n * n * sizeof *a));
    CHECK(cudaMalloc(&c, n * n * sizeof *c));
    CHECK(cudaMemcpy(a, host.data(), n * n * sizeof *a, cudaMemcpyHostToDevice));
    if (cublasCreate(&handle) ||
        cublasSgemm(handle, CUBLAS_OP_N, CUBLAS_OP_N, n, n, n, &one, a, n, a, n, &zero, c, n))
        return 1;
    CHECK(cudaMemcpy(host.data(), c, n * n * sizeof *c, cudaMemcpyDeviceToHost));
    printf("%g\n", host[0]);
    CHECK(cudaFree(a));
    CHECK(cudaFree(c));
    return cublasDestroy(handle);
}
