// First touches managed memory while another thread launches and after a graph has run.
// With -DVARIABLE that memory is a __managed__ array.
#include "../../../examples/example.cuh"

#include <atomic>
#include <cstring>
#include <thread>

static const size_t WORDS = 1 << 20;

#ifdef VARIABLE
__managed__ unsigned variable[WORDS];
#endif

__global__ void nothing()
{
}

__global__ void increment(unsigned *words)
{
    words[blockIdx.x * blockDim.x + threadIdx.x]++;
}

int main()
{
    std::atomic<bool> is_done(false);
    cudaStream_t stream;
    cudaGraph_t graph;
    cudaGraphExec_t executable;
    unsigned *words;

    CHECK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    nothing<<<1, 1, 0, stream>>>();
    CHECK(cudaStreamEndCapture(stream, &graph));
    CHECK(cudaGraphInstantiate(&executable, graph, 0));
    CHECK(cudaGraphLaunch(executable, stream));

    std::thread other([&] {
        while (!is_done) {
            nothing<<<1, 1, 0, stream>>>();
            CHECK(cudaGraphLaunch(executable, stream));
            CHECK(cudaStreamSynchronize(stream));
        }
    });

#ifdef VARIABLE
    words = variable;
#else
    CHECK(cudaMallocManaged(&words, WORDS * sizeof *words));
#endif
    memset(words, 1, WORDS * sizeof *words);
    increment<<<WORDS / 256, 256>>>(words);
    CHECK(cudaDeviceSynchronize());
    is_done = true;
    other.join();
    printf("%x\n", words[WORDS - 1]);
}
