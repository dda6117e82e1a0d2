// contended-atomic, at --level 3: every thread adds its own term to one sum.
#include "example.cuh"

static const size_t COUNT = 1 << 21;
static const int STEPS = 60;

__global__ void sum_by_thread(float *sum, const unsigned *terms)
{
    atomicAdd(sum, terms[blockIdx.x * blockDim.x + threadIdx.x] + 0.125f);
}

__global__ void sum_by_warp(float *sum, const unsigned *terms)
{
    float term = terms[blockIdx.x * blockDim.x + threadIdx.x] + 0.125f;

    for (int distance = warpSize / 2; distance; distance /= 2)
        term += __shfl_down_sync(~0u, term, distance);
    if (threadIdx.x % warpSize == 0)
        atomicAdd(sum, term);
}

static unsigned solve(void (*sum_up)(float *, const unsigned *))
{
    unsigned *terms = device_zeros(COUNT), *sums = device_zeros(STEPS);

    for (int step = 0; step < STEPS; step++)
        sum_up<<<blocks_for(COUNT), 256>>>(reinterpret_cast<float *>(sums) + step, terms);
    return finish(sums) + finish(terms);
}

static unsigned wasteful()
{
    return solve(sum_by_thread);
}

static unsigned mended()
{
    return solve(sum_by_warp);
}

int main(int argc, char **argv)
{
    return run_example(argc, argv, wasteful, mended);
}
