// Arrays and graphs' memory nodes through the runtime. Run with the name of a case.
#include <cstdio>
#include <cstdlib>
#include <cstring>

static const size_t MIB = 1 << 20;

static void must(cudaError_t error)
{
    if (error == cudaSuccess)
        return;
    fprintf(stderr, "%s\n", cudaGetErrorName(error));
    exit(1);
}

// 4 MiB, 1 MiB, and 4 + 1 MiB.
static void arrays()
{
    cudaChannelFormatDesc one = cudaCreateChannelDesc<float>();
    cudaChannelFormatDesc four = cudaCreateChannelDesc<float4>();
    cudaMipmappedArray_t pyramid;
    cudaArray_t flat, deep;

    must(cudaMallocArray(&flat, &four, 512, 512));
    must(cudaMalloc3DArray(&deep, &one, {64, 64, 64}));
    must(cudaMallocMipmappedArray(&pyramid, &one, {1024, 1024, 0}, 2));
    must(cudaFreeArray(flat));
    must(cudaFreeArray(deep));
    must(cudaFreeMipmappedArray(pyramid));
}

static cudaGraphNode_t add(cudaGraph_t graph, cudaGraphNode_t after, cudaGraphNodeParams *what)
{
    cudaGraphNode_t node;

#if CUDART_VERSION >= 13000
    must(cudaGraphAddNode(&node, graph, after ? &after : nullptr, nullptr, !!after, what));
#else
    must(cudaGraphAddNode(&node, graph, after ? &after : nullptr, !!after, what));
#endif
    return node;
}

static cudaGraph_t with_scratch(size_t bytes)
{
    cudaGraphNodeParams making = {cudaGraphNodeTypeMemAlloc}, freeing = {cudaGraphNodeTypeMemFree};
    cudaGraph_t graph;

    must(cudaGraphCreate(&graph, 0));
    making.alloc.poolProps.allocType = cudaMemAllocationTypePinned;
    making.alloc.poolProps.location.type = cudaMemLocationTypeDevice;
    making.alloc.bytesize = bytes;

    cudaGraphNode_t made = add(graph, nullptr, &making);

    freeing.free.dptr = making.alloc.dptr;
    add(graph, made, &freeing);
    return graph;
}

// 2 MiB, and 8 MiB once the executable is updated.
static void updated()
{
    cudaGraphExecUpdateResultInfo outcome;
    cudaGraphExec_t ready;

    must(cudaGraphInstantiate(&ready, with_scratch(2 * MIB), 0));
    must(cudaGraphLaunch(ready, 0));
    must(cudaGraphExecUpdate(ready, with_scratch(8 * MIB), &outcome));
    must(cudaGraphLaunch(ready, 0));
}

int main(int argc, char **argv)
{
    (argc > 1 && !strcmp(argv[1], "arrays") ? arrays : updated)();
    must(cudaDeviceSynchronize());
}
