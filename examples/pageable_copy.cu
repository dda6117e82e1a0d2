// pageable-copy: every step's result is downloaded into ordinary host memory.
#include "example.cuh"

#include <vector>

static const size_t COUNT = 1 << 21;
static const int STEPS = 100;

static unsigned solve(unsigned *host)
{
    unsigned *sums = device_zeros(COUNT), total = 0;

    for (int step = 0; step < STEPS; step++) {
        add<<<blocks_for(COUNT), 256>>>(sums, nullptr, COUNT);
        CHECK(cudaMemcpy(host, sums, COUNT * sizeof *host, cudaMemcpyDeviceToHost));
        total += host[step];
    }
    return total + finish(sums);
}

static unsigned wasteful()
{
    return solve(std::vector<unsigned>(COUNT).data());
}

static unsigned mended()
{
    unsigned *host;

    CHECK(cudaMallocHost(&host, COUNT * sizeof *host));

    unsigned result = solve(host);

    CHECK(cudaFreeHost(host));
    return result;
}

int main(int argc, char **argv)
{
    return run_example(argc, argv, wasteful, mended);
}
