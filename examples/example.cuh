// What the examples share. Each has a wasteful and a mended way to get the same result:
//
//     nvcc -O2 -g -lineinfo -arch=native NAME.cu -o NAME
//     cuprof ./NAME wasteful
//     cuprof ./NAME mended
#pragma once

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#define CHECK(call) check(call, #call)

inline void check(cudaError_t status, const char *call)
{
    if (status == cudaSuccess)
        return;
    fprintf(stderr, "%s: %s\n", call, cudaGetErrorString(status));
    exit(1);
}

__global__ void add(unsigned *sums, const unsigned *terms, size_t count)
{
    size_t i = blockIdx.x * size_t{blockDim.x} + threadIdx.x;

    if (i < count)
        sums[i] += (terms ? terms[i] : 0) + 1;
}

inline unsigned blocks_for(size_t count)
{
    return static_cast<unsigned>((count + 255) / 256);
}

inline unsigned *device_zeros(size_t count)
{
    unsigned *values;

    CHECK(cudaMalloc(&values, count * sizeof *values));
    CHECK(cudaMemset(values, 0, count * sizeof *values));
    return values;
}

// Frees the array and returns its first value.
inline unsigned finish(unsigned *values)
{
    unsigned first;

    CHECK(cudaMemcpy(&first, values, sizeof first, cudaMemcpyDeviceToHost));
    CHECK(cudaFree(values));
    return first;
}

// Runs one of the two, and prints its result and its time without CUDA's start-up.
inline int run_example(int argc, char **argv, unsigned (*wasteful)(), unsigned (*mended)())
{
    if (argc != 2 || (strcmp(argv[1], "wasteful") != 0 && strcmp(argv[1], "mended") != 0)) {
        fprintf(stderr, "usage: %s wasteful|mended\n", argv[0]);
        return 2;
    }
    CHECK(cudaFree(nullptr));

    auto start = std::chrono::steady_clock::now();
    unsigned result = strcmp(argv[1], "mended") == 0 ? mended() : wasteful();
    std::chrono::duration<double> seconds = std::chrono::steady_clock::now() - start;

    printf("result %u in %.6f s\n", result, seconds.count());
    return 0;
}
