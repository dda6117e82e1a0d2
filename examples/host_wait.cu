// host-wait: the host waits after every kernel, though it needs no result.
#include "example.cuh"

static const size_t COUNT = 1 << 22;
static const int STEPS = 10000;

static unsigned solve(bool waits)
{
    unsigned *sums = device_zeros(COUNT);

    for (int step = 0; step < STEPS; step++) {
        add<<<blocks_for(COUNT), 256>>>(sums, nullptr, COUNT);
        if (waits)
            CHECK(cudaDeviceSynchronize());
    }
    return finish(sums);
}

static unsigned wasteful()
{
    return solve(true);
}

static unsigned mended()
{
    return solve(false);
}

int main(int argc, char **argv)
{
    return run_example(argc, argv, wasteful, mended);
}
