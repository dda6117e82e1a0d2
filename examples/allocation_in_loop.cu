// allocation-in-loop: a scratch array that is allocated for every step.
#include "example.cuh"

static const size_t COUNT = 1 << 20;
static const int STEPS = 1000;

static void step(unsigned *sums, unsigned *scratch)
{
    CHECK(cudaMemset(scratch, 0, COUNT * sizeof *scratch));
    add<<<blocks_for(COUNT), 256>>>(sums, scratch, COUNT);
}

static unsigned wasteful()
{
    unsigned *sums = device_zeros(COUNT), *scratch;

    for (int i = 0; i < STEPS; i++) {
        CHECK(cudaMalloc(&scratch, COUNT * sizeof *scratch));
        step(sums, scratch);
        CHECK(cudaFree(scratch));
    }
    return finish(sums);
}

static unsigned mended()
{
    unsigned *sums = device_zeros(COUNT), *scratch;

    CHECK(cudaMalloc(&scratch, COUNT * sizeof *scratch));
    for (int i = 0; i < STEPS; i++)
        step(sums, scratch);
    CHECK(cudaFree(scratch));
    return finish(sums);
}

int main(int argc, char **argv)
{
    return run_example(argc, argv, wasteful, mended);
}
