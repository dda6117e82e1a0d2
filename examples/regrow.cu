// regrow: an array that is reallocated for every batch appended to it.
#include "example.cuh"

static const size_t BATCH = 1 << 17;
static const size_t BATCHES = 400;

static void append(unsigned *values, size_t batches)
{
    CHECK(cudaMemset(values + batches * BATCH, 0, BATCH * sizeof *values));
    add<<<blocks_for(BATCH), 256>>>(values + batches * BATCH, nullptr, BATCH);
}

static unsigned wasteful()
{
    unsigned *values = device_zeros(BATCH), *larger;

    for (size_t i = 0; i < BATCHES; i++) {
        CHECK(cudaMalloc(&larger, (i + 1) * BATCH * sizeof *values));
        CHECK(cudaMemcpy(larger, values, i * BATCH * sizeof *values, cudaMemcpyDeviceToDevice));
        CHECK(cudaFree(values));
        values = larger;
        append(values, i);
    }
    return finish(values);
}

static unsigned mended()
{
    unsigned *values = device_zeros(BATCHES * BATCH);

    for (size_t i = 0; i < BATCHES; i++)
        append(values, i);
    return finish(values);
}

int main(int argc, char **argv)
{
    return run_example(argc, argv, wasteful, mended);
}
