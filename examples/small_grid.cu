// small-grid: one block adds up a large array, while the other multiprocessors stand empty.
#include "example.cuh"

static const size_t COUNT = 16 << 20;
static const int ROUNDS = 100;

__global__ void total(unsigned *sum, const unsigned *terms)
{
    unsigned mine = 0;

    for (size_t i = blockIdx.x * blockDim.x + threadIdx.x; i < COUNT; i += gridDim.x * blockDim.x)
        mine += terms[i];
    atomicAdd(sum, mine);
}

static unsigned add_up(unsigned blocks)
{
    unsigned *terms = device_zeros(COUNT), *sum = device_zeros(1);

    add<<<blocks_for(COUNT), 256>>>(terms, nullptr, COUNT);
    for (int i = 0; i < ROUNDS; i++)
        total<<<blocks, 512>>>(sum, terms);
    finish(terms);
    return finish(sum);
}

static unsigned wasteful()
{
    return add_up(1);
}

static unsigned mended()
{
    int multiprocessors;

    CHECK(cudaDeviceGetAttribute(&multiprocessors, cudaDevAttrMultiProcessorCount, 0));
    return add_up(4 * multiprocessors);
}

int main(int argc, char **argv)
{
    return run_example(argc, argv, wasteful, mended);
}
