// Kernels whose time goes into inlined helpers: the program's own, CUDA's and CUB's.
#include <cub/warp/warp_reduce.cuh>

static const unsigned COUNT = 1 << 26;

__device__ inline unsigned hop(const unsigned *table, unsigned at)
{
    return (table[at] + at * 2654435761U + 1) % COUNT; // the helper's line
}

__global__ void own_helper(const unsigned *table, unsigned *out)
{
    unsigned at = blockIdx.x * blockDim.x + threadIdx.x;

#pragma unroll 1
    for (int i = 0; i < 32; i++)
        at = hop(table, at); // calls it seldom
#pragma unroll 1
    for (int i = 0; i < 128; i++)
        at = hop(table, at); // calls it often
    out[threadIdx.x] = at;
}

__global__ void intrinsic(unsigned *out)
{
    unsigned value = out[threadIdx.x];

#pragma unroll 64
    for (int i = 0; i < 1 << 15; i++)
        value = __shfl_xor_sync(~0U, value, value); // calls CUDA
    out[threadIdx.x] = value;
}

__global__ void library(float *out)
{
    __shared__ cub::WarpReduce<float>::TempStorage room[4];
    float value = out[threadIdx.x];

#pragma unroll 16
    for (int i = 0; i < 1 << 13; i++)
        value = cub::WarpReduce<float>(room[threadIdx.x / 32]).Sum(value); // calls CUB
    out[threadIdx.x] = value;
}

int main()
{
    unsigned *table, *out;

    cudaMalloc(&table, COUNT * sizeof *table);
    cudaMalloc(&out, 1024 * sizeof *out);
    cudaMemset(table, 0, COUNT * sizeof *table);
    for (int round = 0; round < 100; round++) {
        own_helper<<<512, 256>>>(table, out);
        intrinsic<<<128, 128>>>(out);
        library<<<128, 128>>>(reinterpret_cast<float *>(out));
    }
    return cudaDeviceSynchronize() != cudaSuccess;
}
