// Kernels that each keep one unit busy. The arguments name the parts to run, one after another.
// Prints the bytes that one launch of each streaming kernel moves, and the memory's peak.
#include "../../../examples/example.cuh"

#include <cuda_fp16.h>
#include <string>
#include <thread>

using namespace std::chrono_literals;

constexpr unsigned COUNT = 16 << 20, BLOCKS = COUNT / 256;

__global__ void copy(float4 *to, const float4 *from)
{
    to[blockIdx.x * 256 + threadIdx.x] = from[blockIdx.x * 256 + threadIdx.x];
}

__global__ void fill(float4 *to)
{
    to[blockIdx.x * 256 + threadIdx.x] = {1, 2, 3, 4};
}

__global__ void add(float4 *to, const float4 *from)
{
    float4 x = to[blockIdx.x * 256 + threadIdx.x], y = from[blockIdx.x * 256 + threadIdx.x];

    to[blockIdx.x * 256 + threadIdx.x] = {x.x + y.x, x.y + y.y, x.z + y.z, x.w + y.w};
}

// Too few threads to keep the memory busy, in a loop whose bytes the code does not give away.
__global__ void crawl(float4 *to, const float4 *from, unsigned count)
{
#pragma unroll 1
    for (unsigned i = blockIdx.x * 256 + threadIdx.x; i < count; i += gridDim.x * 256)
        to[i] = from[i];
}

template <class Number> __global__ void spin(Number *x, Number factor)
{
    Number chains[8];

    for (int k = 0; k < 8; k++)
        chains[k] = x[threadIdx.x + k];
#pragma unroll 128
    for (int i = 0; i < 12800; i++)
        chains[i % 8] = chains[i % 8] * factor + factor;
    for (int k = 0; k < 8; k++)
        x[4096 + threadIdx.x * 8 + k] = chains[k];
}

__global__ void doze()
{
    for (int i = 0; i < 200; i++)
        __nanosleep(1000);
}

template <class Launch> static void repeat(std::chrono::milliseconds time, Launch launch)
{
    for (auto end = std::chrono::steady_clock::now() + time;
         std::chrono::steady_clock::now() < end;) {
        for (int i = 0; i < 10; i++)
            launch();
        CHECK(cudaDeviceSynchronize());
    }
}

int main(int count, char **words)
{
    auto *a = reinterpret_cast<float4 *>(device_zeros(8 * size_t{COUNT}));
    int kilohertz, bits;

    CHECK(cudaDeviceGetAttribute(&kilohertz, cudaDevAttrMemoryClockRate, 0));
    CHECK(cudaDeviceGetAttribute(&bits, cudaDevAttrGlobalMemoryBusWidth, 0));
    printf("copy %u\nfill %u\npeak %.0f\n", 32 * COUNT, 16 * COUNT, 250.0 * kilohertz * bits);
    printf("add %u\ncrawl %u\n", 48 * COUNT, 32 * COUNT);
    for (int i = 1; i < count; i++) {
        std::string part = words[i];

        if (part == "copy")
            repeat(700ms, [&] { copy<<<BLOCKS, 256>>>(a, a + COUNT); });
        if (part == "turns")
            repeat(700ms, [&] {
                copy<<<BLOCKS, 256>>>(a, a + COUNT);
                add<<<BLOCKS, 256>>>(a, a + COUNT);
                crawl<<<64, 256>>>(a, a + COUNT, COUNT);
            });
        if (part == "halves")
            repeat(500ms, [&] { spin<<<2112, 256>>>((half2 *)a, half2{0.5f, 0.5f}); });
        if (part == "doze")
            repeat(500ms, [&] { doze<<<132, 32>>>(); });
        for (int burst = 0; part == "bursts" && burst < 20; burst++) {
            repeat(37ms, [&] { fill<<<BLOCKS, 256>>>(a); });
            std::this_thread::sleep_for(93ms);
        }
        if (part == "mix")
            repeat(600ms, [&] {
                spin<<<2112, 256>>>((float *)a, 0.5f);
                spin<<<1056, 256>>>((double *)a, 0.5);
            });
    }
}
