// Work that the GPU starts by itself. Build with -rdc=true, and run with the name of a case.
#include <nvtx3/nvToolsExt.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>

static void must(cudaError_t error)
{
    if (error == cudaSuccess)
        return;
    fprintf(stderr, "%s\n", cudaGetErrorName(error));
    exit(1);
}

__global__ void nap()
{
    __nanosleep(200000);
}

__global__ void spawn()
{
    for (int i = 0; i < 10; i++)
        nap<<<1, 1>>>();
}

__global__ void count_down(cudaGraphConditionalHandle condition, int rounds)
{
    static __device__ int done;

    cudaGraphSetConditional(condition, ++done % rounds);
}

static void wait_for_each(void (*kernel)())
{
    for (int i = 0; i < 40; i++) {
        must(cudaLaunchKernel(kernel, 1, 1, nullptr));
        must(cudaDeviceSynchronize());
    }
}

// Each launch runs 2 kernels 10 times.
static cudaGraphExec_t make_loop(cudaStream_t stream)
{
    cudaGraphNodeParams loop = {cudaGraphNodeTypeConditional};
    cudaGraphExec_t ready;
    cudaGraphNode_t node;
    cudaGraph_t graph;

    must(cudaGraphCreate(&graph, 0));
    must(cudaGraphConditionalHandleCreate(&loop.conditional.handle, graph, 1,
                                          cudaGraphCondAssignDefault));
    loop.conditional.type = cudaGraphCondTypeWhile;
    loop.conditional.size = 1;
#if CUDART_VERSION >= 13000
    must(cudaGraphAddNode(&node, graph, nullptr, nullptr, 0, &loop));
#else
    must(cudaGraphAddNode(&node, graph, nullptr, 0, &loop));
#endif
    must(cudaStreamBeginCaptureToGraph(stream, loop.conditional.phGraph_out[0], nullptr, nullptr, 0,
                                       cudaStreamCaptureModeGlobal));
    nap<<<1, 1, 0, stream>>>();
    count_down<<<1, 1, 0, stream>>>(loop.conditional.handle, 10);
    must(cudaStreamEndCapture(stream, nullptr));
    must(cudaGraphInstantiate(&ready, graph, 0));
    return ready;
}

// The ranges end before their work has run, unless the host waits.
static void loops(bool waits)
{
    const char *const names[] = {"first", "second", "third"};
    cudaStream_t stream;

    must(cudaStreamCreate(&stream));

    cudaGraphExec_t ready = make_loop(stream);

    for (int i = 0; i < 3; i++) {
        nvtxRangePushA(names[i]);
        for (int launch = 0; launch <= i; launch++)
            must(cudaGraphLaunch(ready, stream));
        nvtxRangePop();
        if (waits)
            must(cudaStreamSynchronize(stream));
    }
    must(cudaStreamSynchronize(stream));
}

int main(int argc, char **argv)
{
    const char *name = argc > 1 ? argv[1] : "";

    if (!strcmp(name, "children") || !strcmp(name, "childless"))
        wait_for_each(strcmp(name, "children") ? nap : spawn);
    else
        loops(!strcmp(name, "waited_loops"));
}
