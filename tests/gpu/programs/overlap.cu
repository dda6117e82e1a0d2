// Kernels on many streams that can all run at once. Each waits, with a limit, for the others to
// start. Prints how many saw them all.
#include "../../../examples/example.cuh"

#include <vector>

__device__ unsigned started, met;

__global__ void meet(unsigned count)
{
    unsigned long long start, now;

    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(start));
    atomicAdd(&started, 1);
    do
        asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
    while (atomicAdd(&started, 0) < count && now - start < 20000000);
    atomicAdd(&met, atomicAdd(&started, 0) >= count);
}

int main(int count, char **words)
{
    std::vector<cudaStream_t> streams(count > 1 ? atoi(words[1]) : 2);
    unsigned seen = 0;

    for (cudaStream_t &stream : streams)
        CHECK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    for (cudaStream_t stream : streams)
        meet<<<1, 1, 0, stream>>>(streams.size());
    CHECK(cudaDeviceSynchronize());
    CHECK(cudaMemcpyFromSymbol(&seen, met, sizeof seen));
    printf("%u of %zu met\n", seen, streams.size());
}
