// spills: launch bounds ask for so many blocks at once that a thread's values no longer fit in
// its registers.
#include "example.cuh"

static const size_t COUNT = 1 << 19;
static const int STEPS = 40, ROUNDS = 100, WORDS = 48;

template <int BLOCKS> __global__ void __launch_bounds__(256, BLOCKS) scramble(unsigned *seeds)
{
    unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    unsigned state[WORDS], sum = 0;

#pragma unroll
    for (int k = 0; k < WORDS; k++)
        state[k] = seeds[i] + k;
#pragma unroll 1
    for (int round = 0; round < ROUNDS; round++)
#pragma unroll
        for (int k = 0; k < WORDS; k++)
            state[k] = state[k] * 69069 ^ state[(k + 5) % WORDS];
#pragma unroll
    for (int k = 0; k < WORDS; k++)
        sum += state[k];
    seeds[i] = sum;
}

static unsigned solve(void (*kernel)(unsigned *))
{
    unsigned *seeds = device_zeros(COUNT);

    for (int step = 0; step < STEPS; step++)
        kernel<<<blocks_for(COUNT), 256>>>(seeds);
    return finish(seeds);
}

static unsigned wasteful()
{
    return solve(scramble<8>);
}

static unsigned mended()
{
    return solve(scramble<2>);
}

int main(int argc, char **argv)
{
    return run_example(argc, argv, wasteful, mended);
}
