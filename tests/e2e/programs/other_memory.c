/* Memory that no cudaMalloc made: arrays, graphs' nodes, streams' pools, and limits. */
#include "examples/kernels.h"
#include "tests/e2e/programs/support.h"

/* 4 MiB flat, 1 MiB in depth, and mipmaps of 21,845 and of 3 times 5,120 elements of 4 bytes. */
SCENARIO(arrays)
{
    CUarray flat, deep, unmapped;
    CUmipmappedArray pyramid, layers;

    MUST(cuArrayCreate(&flat, &(CUDA_ARRAY_DESCRIPTOR){512, 512, CU_AD_FORMAT_FLOAT, 4}));
    MUST(cuArray3DCreate(&deep, &(CUDA_ARRAY3D_DESCRIPTOR){64, 64, 64, CU_AD_FORMAT_HALF, 2}));
    MUST(cuMipmappedArrayCreate(
        &pyramid, &(CUDA_ARRAY3D_DESCRIPTOR){128, 128, 0, CU_AD_FORMAT_FLOAT, 1}, 100));
    MUST(cuMipmappedArrayCreate(
        &layers, &(CUDA_ARRAY3D_DESCRIPTOR){64, 64, 3, CU_AD_FORMAT_FLOAT, 1, CUDA_ARRAY3D_LAYERED},
        2));
    MUST(cuArray3DCreate(&unmapped, &(CUDA_ARRAY3D_DESCRIPTOR){512, 512, 0, CU_AD_FORMAT_FLOAT, 1,
                                                               CUDA_ARRAY3D_DEFERRED_MAPPING}));
    SHOW(cuArrayCreate(&(CUarray){0}, NULL));
    MUST(cuArrayDestroy(unmapped));
    MUST(cuMipmappedArrayDestroy(layers));
    MUST(cuMipmappedArrayDestroy(pyramid));
    MUST(cuArrayDestroy(flat));
}

static void launch_graph(CUgraph graph, unsigned flags, int times, CUstream stream)
{
    CUgraphExec executable;

    MUST(cuGraphInstantiateWithFlags(&executable, graph, flags));
    MUST(cuGraphDestroy(graph));
    for (int i = 0; i < times; i++)
        MUST(cuGraphLaunch(executable, stream));
    MUST(cuStreamSynchronize(stream));
    MUST(cuGraphExecDestroy(executable));
}

/* Two blocks that never live together, 30 times over. */
SCENARIO(captured_memory)
{
    CUstream stream = support_stream();
    CUdeviceptr scratch;
    CUgraph graph;

    MUST(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    for (size_t bytes = 8 * MIB; bytes <= 16 * MIB; bytes *= 2) {
        MUST(cuMemAllocAsync(&scratch, bytes, stream)); /* line: scratch */
        support_launch(bump, scratch, KIB, 0, stream);
        MUST(cuMemFreeAsync(scratch, stream));
    }
    MUST(cuStreamEndCapture(stream, &graph));
    launch_graph(graph, 0, support_is("unlaunched") ? 0 : 30, stream);
}

/* Each of 3 launches leaves a result of 2 MiB, which the next one frees, and at last the host. */
SCENARIO(memory_nodes)
{
    CUDA_MEM_ALLOC_NODE_PARAMS result = {
        {CU_MEM_ALLOCATION_TYPE_PINNED, .location.type = CU_MEM_LOCATION_TYPE_DEVICE},
        .bytesize = 2 * MIB};
    CUDA_MEM_ALLOC_NODE_PARAMS scratch = result;
    CUgraphNode first, second, third;
    CUgraph graph;

    scratch.bytesize = 6 * MIB;
    MUST(cuGraphCreate(&graph, 0));
    MUST(cuGraphAddMemAllocNode(&first, graph, NULL, 0, &result));
    MUST(cuGraphAddMemAllocNode(&second, graph, &first, 1, &scratch));
    MUST(cuGraphAddMemFreeNode(&third, graph, &second, 1, scratch.dptr));
    launch_graph(graph, CUDA_GRAPH_INSTANTIATE_FLAG_AUTO_FREE_ON_LAUNCH, 3, support_stream());
    MUST(cuMemFree(result.dptr));
}

static void allocate_from_pool(CUmemLocationType type, int id, size_t bytes)
{
    CUmemoryPool pool;
    CUdeviceptr block;

    MUST(cuMemPoolCreate(&pool, &(CUmemPoolProps){CU_MEM_ALLOCATION_TYPE_PINNED,
                                                  .location = {.type = type, .id = id}}));
    MUST(cuMemAllocFromPoolAsync(&block, bytes, pool, NULL));
}

SCENARIO(pools_of_host_and_gpu)
{
    allocate_from_pool(CU_MEM_LOCATION_TYPE_DEVICE, 0, 2 * MIB);
    allocate_from_pool(CU_MEM_LOCATION_TYPE_HOST_NUMA, 0, 4 * MIB);
}

/* GPU 0 stays current, and GPU 1 gets 1 + 2 + 4 MiB. */
SCENARIO(memory_on_another_gpu)
{
    CUdeviceptr block;
    CUcontext other;
    CUgraph graph;

    MUST(cuDevicePrimaryCtxRetain(&other, 1));
    MUST(cuCtxPushCurrent(other));

    CUstream stream = support_stream();

    MUST(cuCtxPopCurrent(NULL));
    MUST(cuMemAllocAsync(&block, MIB, stream));
    allocate_from_pool(CU_MEM_LOCATION_TYPE_DEVICE, 1, 2 * MIB);
    MUST(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    MUST(cuMemAllocAsync(&block, 4 * MIB, stream));
    MUST(cuStreamEndCapture(stream, &graph));
    launch_graph(graph, 0, 1, stream);
}

SCENARIO(limits)
{
    CUdeviceptr block;

    MUST(cuMemAlloc(&block, MIB));
    MUST(cuCtxSetLimit(CU_LIMIT_MALLOC_HEAP_SIZE, 512 * MIB)); /* line: heap */
    MUST(cuCtxSetLimit(CU_LIMIT_STACK_SIZE, 2 * KIB));
    MUST(cuCtxSetLimit(CU_LIMIT_STACK_SIZE, 5 * KIB)); /* line: stack */
    if (support_is("heap")) {
        CUfunction kernel;
        CUmodule module;

        MUST(cuModuleLoadData(&module, KERNELS_PTX));
        MUST(cuModuleGetFunction(&kernel, module, "use_malloc"));
        support_kernels(kernel, 1);
    }
    MUST(cuMemFree(block));
    MUST(cuCtxSetLimit(CU_LIMIT_STACK_SIZE, KIB));
}
