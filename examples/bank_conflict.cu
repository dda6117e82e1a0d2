// bank-conflict, at --level 3: a warp reads a column of a tile whose rows have 32 words.
#include "example.cuh"

static const unsigned TILE = 32, BLOCKS = 4096;
static const int STEPS = 200;

// Multiplies each tile by its own transpose.
template <unsigned PADDING> __global__ void correlate(unsigned *tiles)
{
    __shared__ unsigned tile[TILE][TILE + PADDING];
    unsigned *mine = tiles + (blockIdx.x * TILE + threadIdx.y) * TILE + threadIdx.x, sum = 0;

    tile[threadIdx.y][threadIdx.x] = *mine + 1;
    __syncthreads();
    for (unsigned k = 0; k < TILE; k++)
        sum += tile[threadIdx.y][k] * tile[threadIdx.x][k];
    *mine = sum % 1000;
}

static unsigned solve(void (*kernel)(unsigned *))
{
    unsigned *tiles = device_zeros(BLOCKS * TILE * TILE);

    for (int step = 0; step < STEPS; step++)
        kernel<<<BLOCKS, dim3(TILE, TILE)>>>(tiles);
    return finish(tiles);
}

static unsigned wasteful()
{
    return solve(correlate<0>);
}

static unsigned mended()
{
    return solve(correlate<1>);
}

int main(int argc, char **argv)
{
    return run_example(argc, argv, wasteful, mended);
}
