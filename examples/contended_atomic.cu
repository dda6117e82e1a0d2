// contended-atomic, at --level 3: every thread adds its own term to one sum.
#include "example.cuh"

static const size_t COUNT = 1 << 21;
static const int STEPS = 60;

__global__ void sum_by_thread(float *sum, const unsigned *terms)
{
    atomicAdd(sum, terms[blockIdx.x * blockDim.x + threadIdx.x] + 0.125f);
}

__global__ void sum_by_block(float *sum, const unsigned *terms)
{
    __shared__ float parts[32];
    float mine = 0;

    for (size_t i = blockIdx.x * blockDim.x + threadIdx.x; i < COUNT; i += gridDim.x * blockDim.x)
        mine += terms[i] + 0.125f;
    for (int distance = warpSize / 2; distance; distance /= 2)
        mine += __shfl_down_sync(~0u, mine, distance);
    if (threadIdx.x % warpSize == 0)
        parts[threadIdx.x / warpSize] = mine;
    __syncthreads();
    if (threadIdx.x)
        return;
    for (unsigned warp = 1; warp < blockDim.x / warpSize; warp++)
        mine += parts[warp];
    atomicAdd(sum, mine);
}

static unsigned solve(void (*sum_up)(float *, const unsigned *), unsigned blocks)
{
    unsigned *terms = device_zeros(COUNT), *sums = device_zeros(STEPS);

    for (int step = 0; step < STEPS; step++)
        sum_up<<<blocks, 256>>>(reinterpret_cast<float *>(sums) + step, terms);
    return finish(sums) + finish(terms);
}

static unsigned wasteful()
{
    return solve(sum_by_thread, blocks_for(COUNT));
}

static unsigned mended()
{
    return solve(sum_by_block, 1024);
}

int main(int argc, char **argv)
{
    return run_example(argc, argv, wasteful, mended);
}
