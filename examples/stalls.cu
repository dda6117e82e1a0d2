// One kernel that waits for memory and one that waits for arithmetic, for `cuprof --level 3`.
#include "example.cuh"

static const size_t COUNT = 1 << 27;

__global__ void memory_bound(const unsigned *table, unsigned *out)
{
    unsigned at = blockIdx.x * blockDim.x + threadIdx.x;

#pragma unroll 1
    for (int hop = 0; hop < 128; hop++)
        at = (table[at] + at * 2654435761U + 1) % COUNT; // hot: every hop misses the cache
    out[threadIdx.x] = at;
}

__global__ void compute_bound(double *out)
{
    double a = threadIdx.x, b = a + 1, c = a + 2, d = a + 3;

#pragma unroll 32
    for (int i = 0; i < 16384; i++)
        a = a * a + 0.1, b = b * b + 0.1, c = c * c + 0.1, d = d * d + 0.1; // hot: arithmetic
    out[threadIdx.x] = a + b + c + d;
}

int main(int argc, char **argv)
{
    int rounds = argc > 1 ? atoi(argv[1]) : 200;
    unsigned *table = device_zeros(COUNT), *out = device_zeros(1024);

    for (int round = 0; round < rounds; round++) {
        memory_bound<<<512, 256>>>(table, out);
        compute_bound<<<1024, 256>>>(reinterpret_cast<double *>(out));
    }
    finish(out);
    finish(table);
    return 0;
}
