// small-copies: a matrix is uploaded one short row at a time.
#include "example.cuh"

#include <vector>

static const size_t ROWS = 20000, COLUMNS = 16;

static unsigned upload(size_t rows_at_once)
{
    std::vector<unsigned> matrix(ROWS * COLUMNS, 7);
    unsigned *device = device_zeros(matrix.size());

    for (size_t at = 0; at < matrix.size(); at += rows_at_once * COLUMNS)
        CHECK(cudaMemcpy(device + at, &matrix[at], rows_at_once * COLUMNS * sizeof *device,
                         cudaMemcpyHostToDevice));
    add<<<blocks_for(matrix.size()), 256>>>(device, nullptr, matrix.size());
    return finish(device);
}

static unsigned wasteful()
{
    return upload(1);
}

static unsigned mended()
{
    return upload(ROWS);
}

int main(int argc, char **argv)
{
    return run_example(argc, argv, wasteful, mended);
}
