// repeated-upload: a table that never changes goes up at every step. Needs --deep.
#include "example.cuh"

#include <vector>

static const size_t COUNT = 1 << 21;
static const int STEPS = 100;

static unsigned solve(bool uploads_once)
{
    std::vector<unsigned> table(COUNT, 7);
    unsigned *sums = device_zeros(COUNT), *terms = device_zeros(COUNT);

    for (int step = 0; step < STEPS; step++) {
        if (step == 0 || !uploads_once)
            CHECK(cudaMemcpy(terms, table.data(), COUNT * sizeof *terms, cudaMemcpyHostToDevice));
        add<<<blocks_for(COUNT), 256>>>(sums, terms, COUNT);
    }
    CHECK(cudaFree(terms));
    return finish(sums);
}

static unsigned wasteful()
{
    return solve(false);
}

static unsigned mended()
{
    return solve(true);
}

int main(int argc, char **argv)
{
    return run_example(argc, argv, wasteful, mended);
}
