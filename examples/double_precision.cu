// double-precision, at --level 3: literals with no `f` make a loop over floats compute in doubles.
#include "example.cuh"

static const size_t COUNT = 1 << 20;
static const int STEPS = 200, ROUNDS = 1000;

__global__ void settle_in_doubles(unsigned *levels)
{
    unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    float level = levels[i];

    for (int round = 0; round < ROUNDS; round++)
        level = 0.9 * level + 10.03;
    levels[i] = level;
}

__global__ void settle_in_floats(unsigned *levels)
{
    unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    float level = levels[i];

    for (int round = 0; round < ROUNDS; round++)
        level = 0.9f * level + 10.03f;
    levels[i] = level;
}

static unsigned solve(void (*settle)(unsigned *))
{
    unsigned *levels = device_zeros(COUNT);

    for (int step = 0; step < STEPS; step++)
        settle<<<blocks_for(COUNT), 256>>>(levels);
    return finish(levels);
}

static unsigned wasteful()
{
    return solve(settle_in_doubles);
}

static unsigned mended()
{
    return solve(settle_in_floats);
}

int main(int argc, char **argv)
{
    return run_example(argc, argv, wasteful, mended);
}
