// scattered-access, at --level 3: neighbouring threads work on neighbouring rows of a matrix.
#include "example.cuh"

static const unsigned SIZE = 8192;
static const int STEPS = 200;

__global__ void age(unsigned *cells, unsigned size, bool x_picks_row)
{
    unsigned x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y;
    unsigned row = x_picks_row ? x : y, column = x_picks_row ? y : x;

    cells[row * size + column] += 1;
}

static unsigned solve(bool x_picks_row)
{
    unsigned *cells = device_zeros(size_t{SIZE} * SIZE);

    for (int step = 0; step < STEPS; step++)
        age<<<dim3(blocks_for(SIZE), SIZE), 256>>>(cells, SIZE, x_picks_row);
    return finish(cells);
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
