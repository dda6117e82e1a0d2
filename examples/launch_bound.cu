// launch-bound: the kernels are shorter than the calls that launch them.
#include "example.cuh"

static const size_t COUNT = 256;
static const int STEPS = 500, KERNELS_PER_STEP = 100;

static void step(unsigned *sums, cudaStream_t stream)
{
    for (int i = 0; i < KERNELS_PER_STEP; i++)
        add<<<blocks_for(COUNT), 256, 0, stream>>>(sums, nullptr, COUNT);
}

static unsigned wasteful()
{
    unsigned *sums = device_zeros(COUNT);

    for (int i = 0; i < STEPS; i++)
        step(sums, nullptr);
    return finish(sums);
}

static unsigned mended()
{
    unsigned *sums = device_zeros(COUNT);
    cudaGraph_t graph;
    cudaGraphExec_t steps;

    CHECK(cudaStreamBeginCapture(cudaStreamPerThread, cudaStreamCaptureModeGlobal));
    step(sums, cudaStreamPerThread);
    CHECK(cudaStreamEndCapture(cudaStreamPerThread, &graph));
    CHECK(cudaGraphInstantiate(&steps, graph, 0));
    for (int i = 0; i < STEPS; i++)
        CHECK(cudaGraphLaunch(steps, cudaStreamPerThread));
    return finish(sums);
}

int main(int argc, char **argv)
{
    return run_example(argc, argv, wasteful, mended);
}
