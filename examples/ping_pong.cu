// ping-pong: the host updates a managed array between kernels.
#include "example.cuh"

static const size_t COUNT = 1 << 21;
static const int STEPS = 30;

static unsigned *managed_zeros()
{
    unsigned *field;

    CHECK(cudaMallocManaged(&field, COUNT * sizeof *field));
    CHECK(cudaMemset(field, 0, COUNT * sizeof *field));
    return field;
}

static unsigned wasteful()
{
    unsigned *field = managed_zeros();

    for (int step = 0; step < STEPS; step++) {
        add<<<blocks_for(COUNT), 256>>>(field, nullptr, COUNT);
        CHECK(cudaDeviceSynchronize());
        for (size_t i = 0; i < COUNT; i += 1024)
            field[i] *= 3;
    }
    return finish(field);
}

__global__ void triple_boundary(unsigned *field)
{
    field[(blockIdx.x * blockDim.x + threadIdx.x) * 1024] *= 3;
}

static unsigned mended()
{
    unsigned *field = managed_zeros();

    for (int step = 0; step < STEPS; step++) {
        add<<<blocks_for(COUNT), 256>>>(field, nullptr, COUNT);
        triple_boundary<<<blocks_for(COUNT / 1024), 256>>>(field);
    }
    return finish(field);
}

int main(int argc, char **argv)
{
    return run_example(argc, argv, wasteful, mended);
}
