// debug-build: the waste is in the build, so this example takes no argument. Compare these two:
//
//     nvcc -g -G -arch=native debug_build.cu -o debug_build
//     nvcc -g -lineinfo -arch=native debug_build.cu -o debug_build
#include "example.cuh"

static const size_t COUNT = 1 << 20;
static const int STEPS = 100, ROUNDS = 100;

__device__ unsigned stirred(unsigned value)
{
    return (value ^ value >> 15) * 2246822519U + 1;
}

__global__ void stir(unsigned *values)
{
    unsigned i = blockIdx.x * blockDim.x + threadIdx.x;

    for (int round = 0; round < ROUNDS; round++)
        values[i] = stirred(values[i]);
}

int main()
{
    unsigned *values = device_zeros(COUNT);

    for (int step = 0; step < STEPS; step++)
        stir<<<blocks_for(COUNT), 256>>>(values);
    printf("result %u\n", finish(values));
}
