// fault-storm: a kernel pulls its managed input in one fault at a time.
#include "example.cuh"

static const size_t COUNT = 1 << 22;
static const int INPUTS = 10;

static unsigned sum_inputs(bool prefetches)
{
    unsigned *sums = device_zeros(COUNT), *input;

    for (int i = 0; i < INPUTS; i++) {
        CHECK(cudaMallocManaged(&input, COUNT * sizeof *input));
        memset(input, i, COUNT * sizeof *input);
        if (prefetches)
            CHECK(cudaMemPrefetchAsync(input, COUNT * sizeof *input, {cudaMemLocationTypeDevice, 0},
                                       0));
        add<<<blocks_for(COUNT), 256>>>(sums, input, COUNT);
        CHECK(cudaFree(input));
    }
    return finish(sums);
}

static unsigned wasteful()
{
    return sum_inputs(false);
}

static unsigned mended()
{
    return sum_inputs(true);
}

int main(int argc, char **argv)
{
    return run_example(argc, argv, wasteful, mended);
}
