/* Stream capture with its three modes, and the graphs that it makes. */
#include "tests/sim/cuda/driver.h"

#include <utlist.h>

#if CUDA_VERSION >= 13000
CUresult cuStreamGetCaptureInfo_v2(CUstream stream, CUstreamCaptureStatus *status, cuuint64_t *id,
                                   CUgraph *graph, const CUgraphNode **ends, size_t *count);
#endif

/* Only an allocation has a node that the program can hold. */
struct CUgraphNode_st {
    CUDA_MEM_ALLOC_NODE_PARAMS parameters;
};

struct CUgraph_st {
    struct work *nodes;
    struct CUgraphNode_st last_alloc;
    CUgraph body; /* of its one conditional node, which comes last */
    /* While it is being captured: */
    uint64_t capture_id;
    CUgraphNode end;
    CUgraph next;
    CUstream stream;
    CUstreamCaptureMode mode;
    pthread_t thread;
    bool is_invalid;
};

struct CUgraphExec_st {
    struct work *nodes;
    uint32_t id;
};

static CUgraph captures;
static uint64_t last_capture_id;
static _Atomic uint32_t last_id;
static _Thread_local CUstreamCaptureMode thread_mode = CU_STREAM_CAPTURE_MODE_GLOBAL;

static void append(struct work **nodes, const struct work *work)
{
    static _Atomic uint64_t last_node;
    const struct observer *observer = simulated_driver.observer;
    struct work *node = driver_new(sizeof *node);

    *node = *work;
    node->node = ++last_node;
    DL_APPEND(*nodes, node);
    if (observer)
        observer->node_made(node->node, work->node);
}

static void free_nodes(struct work *nodes)
{
    for (struct work *next; nodes; nodes = next) {
        next = nodes->next;
        free(nodes);
    }
}

CUresult graphs_capture(CUgraph graph, const struct work *work)
{
    if (graph->is_invalid)
        return CUDA_ERROR_STREAM_CAPTURE_INVALIDATED;
    append(&graph->nodes, work);
    graph->end = NULL;
    return CUDA_SUCCESS;
}

CUresult graphs_capture_alloc(CUgraph graph, CUdeviceptr *address, uint64_t bytes, int device)
{
    *address = memory_for_graph(device, bytes);
    graph->end = &graph->last_alloc;
    graph->end->parameters = (CUDA_MEM_ALLOC_NODE_PARAMS){
        .poolProps = {CU_MEM_ALLOCATION_TYPE_PINNED,
                      .location = {.type = CU_MEM_LOCATION_TYPE_DEVICE, .id = device}},
        .bytesize = bytes,
        .dptr = *address};
    return *address ? CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY;
}

CUresult cuGraphMemAllocNodeGetParams(CUgraphNode node, CUDA_MEM_ALLOC_NODE_PARAMS *parameters)
{
    *parameters = node->parameters;
    return CUDA_SUCCESS;
}

CUresult cuGraphCreate(CUgraph *graph, unsigned flags)
{
    *graph = driver_new(sizeof **graph);
    return flags ? CUDA_ERROR_INVALID_VALUE : CUDA_SUCCESS;
}

CUresult cuGraphAddMemAllocNode(CUgraphNode *node, CUgraph graph, const CUgraphNode *after,
                                size_t count, CUDA_MEM_ALLOC_NODE_PARAMS *parameters)
{
    CUresult result = driver_enter();

    (void)after, (void)count;
    *node = &graph->last_alloc;
    return driver_leave(result
                            ? result
                            : graphs_capture_alloc(graph, &parameters->dptr, parameters->bytesize,
                                                   parameters->poolProps.location.id));
}

CUresult cuGraphAddMemFreeNode(CUgraphNode *node, CUgraph graph, const CUgraphNode *after,
                               size_t count, CUdeviceptr address)
{
    CUresult result = driver_enter();

    (void)after, (void)count;
    *node = &graph->last_alloc;
    return driver_leave(memory_find(address) ? result : CUDA_ERROR_INVALID_VALUE);
}

uint32_t graphs_id(CUgraphExec executable)
{
    return executable->id;
}

static CUresult ruin(CUgraph graph)
{
    graph->is_invalid = true;
    return CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
}

CUresult graphs_check_unsafe_call(void)
{
    CUresult result = CUDA_SUCCESS;

    for (CUgraph graph = captures; graph; graph = graph->next) {
        bool is_in_the_way = pthread_equal(graph->thread, pthread_self())
                                 ? graph->mode != CU_STREAM_CAPTURE_MODE_RELAXED &&
                                       thread_mode != CU_STREAM_CAPTURE_MODE_RELAXED
                                 : graph->mode == CU_STREAM_CAPTURE_MODE_GLOBAL &&
                                       thread_mode == CU_STREAM_CAPTURE_MODE_GLOBAL;

        if (is_in_the_way)
            result = ruin(graph);
    }
    return result;
}

CUresult graphs_check_wait(CUcontext context, CUstream stream)
{
    CUresult result = CUDA_SUCCESS;

    for (CUgraph graph = captures; graph; graph = graph->next)
        if (stream ? graph->stream == stream : graph->stream->owner == context)
            result = ruin(graph);
    return result;
}

static CUresult enter(CUstream *stream)
{
    CUcontext context;
    CUresult result = driver_enter_context(&context);

    return result ? result : streams_resolve(context, stream);
}

CUresult cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode *mode)
{
    CUstreamCaptureMode old = thread_mode;

    thread_mode = *mode;
    *mode = old;
    return CUDA_SUCCESS;
}

/* With no graph, it makes one. */
static CUresult begin_capture(CUstream stream, CUgraph graph, CUstreamCaptureMode mode)
{
    CUresult result = enter(&stream);

    if (result || stream->capture)
        return driver_leave(result ? result : CUDA_ERROR_ILLEGAL_STATE);
    if (stream == stream->owner->legacy)
        return driver_leave(CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
    graph = stream->capture = graph ? graph : driver_new(sizeof *graph);
    graph->capture_id = ++last_capture_id;
    graph->stream = stream;
    graph->mode = mode;
    graph->thread = pthread_self();
    LL_PREPEND(captures, graph);
    return driver_leave(result);
}

CUresult cuStreamBeginCapture(CUstream stream, CUstreamCaptureMode mode)
{
    return begin_capture(stream, NULL, mode);
}

#if CUDA_VERSION >= 12030
CUresult cuStreamBeginCaptureToGraph(CUstream stream, CUgraph graph, const CUgraphNode *after,
                                     const CUgraphEdgeData *edges, size_t count,
                                     CUstreamCaptureMode mode)
{
    (void)after, (void)edges, (void)count;
    return begin_capture(stream, graph, mode);
}

/* No kernel can set a condition, so it must be true by default. */
CUresult cuGraphConditionalHandleCreate(CUgraphConditionalHandle *handle, CUgraph graph,
                                        CUcontext context, unsigned value, unsigned flags)
{
    *handle = (uintptr_t)graph;
    return context && value && flags ? CUDA_SUCCESS : CUDA_ERROR_NOT_SUPPORTED;
}

CUresult cuGraphAddNode_v2(CUgraphNode *node, CUgraph graph, const CUgraphNode *after,
                           const CUgraphEdgeData *edges, size_t count,
                           CUgraphNodeParams *parameters)
{
    (void)after, (void)edges, (void)count;
    if (parameters->type != CU_GRAPH_NODE_TYPE_CONDITIONAL || graph->body ||
        parameters->conditional.type != CU_GRAPH_COND_TYPE_IF)
        return CUDA_ERROR_NOT_SUPPORTED;
    *node = &graph->last_alloc;
    parameters->conditional.phGraph_out = &graph->body;
    return cuGraphCreate(&graph->body, 0);
}
#endif

CUresult cuStreamIsCapturing(CUstream stream, CUstreamCaptureStatus *status)
{
    CUresult result = enter(&stream);

    *status = CU_STREAM_CAPTURE_STATUS_NONE;
    if (!result && stream->capture)
        *status = stream->capture->is_invalid ? CU_STREAM_CAPTURE_STATUS_INVALIDATED
                                              : CU_STREAM_CAPTURE_STATUS_ACTIVE;
    return driver_leave(result);
}

CUresult cuStreamGetCaptureInfo_v2(CUstream stream, CUstreamCaptureStatus *status, cuuint64_t *id,
                                   CUgraph *graph, const CUgraphNode **ends, size_t *count)
{
    CUresult result = cuStreamIsCapturing(stream, status);

    if (result || *status != CU_STREAM_CAPTURE_STATUS_ACTIVE)
        return result;
    if (id)
        *id = stream->capture->capture_id;
    if (graph)
        *graph = stream->capture;
    if (ends)
        *ends = &stream->capture->end;
    if (count)
        *count = stream->capture->end != NULL;
    return result;
}

CUresult cuStreamEndCapture(CUstream stream, CUgraph *graph)
{
    CUresult result = enter(&stream);
    CUgraph ended = result ? NULL : stream->capture;

    *graph = NULL;
    if (!ended)
        return driver_leave(result ? result : CUDA_ERROR_ILLEGAL_STATE);
    if (ended->mode != CU_STREAM_CAPTURE_MODE_RELAXED &&
        !pthread_equal(ended->thread, pthread_self()))
        return driver_leave(CUDA_ERROR_STREAM_CAPTURE_WRONG_THREAD);
    for (CUgraph *link = &captures; *link; link = &(*link)->next) {
        if (*link == ended) {
            *link = ended->next;
            break;
        }
    }
    stream->capture = NULL;
    if (ended->is_invalid) {
        cuGraphDestroy(ended);
        return driver_leave(CUDA_ERROR_STREAM_CAPTURE_INVALIDATED);
    }
    *graph = ended;
    return driver_leave(result);
}

CUresult cuGraphInstantiateWithFlags(CUgraphExec *executable, CUgraph graph,
                                     unsigned long long flags)
{
    (void)flags;
    if (!graph)
        return CUDA_ERROR_INVALID_VALUE;
    *executable = driver_new(sizeof **executable);
    (*executable)->id = ++last_id;
    for (const struct work *node = graph->nodes; node; node = node->next)
        append(&(*executable)->nodes, node);
    for (struct work *node = graph->body ? graph->body->nodes : NULL; node; node = node->next) {
        node->is_conditional = true;
        append(&(*executable)->nodes, node);
    }
    return CUDA_SUCCESS;
}

/* Only the kernels' arguments change. */
CUresult cuGraphExecUpdate(CUgraphExec executable, CUgraph graph, CUgraphExecUpdateResultInfo *info)
{
    struct work *node = executable->nodes;
    const struct work *model = graph->nodes;

    for (; node && model; node = node->next, model = model->next) {
        node->target = model->target;
        node->bytes = model->bytes;
        node->ns = model->ns;
    }
    info->result =
        node || model ? CU_GRAPH_EXEC_UPDATE_ERROR_TOPOLOGY_CHANGED : CU_GRAPH_EXEC_UPDATE_SUCCESS;
    return info->result ? CUDA_ERROR_GRAPH_EXEC_UPDATE_FAILURE : CUDA_SUCCESS;
}

CUresult cuGraphLaunch(CUgraphExec executable, CUstream stream)
{
    uint32_t correlation = driver_announce("cuGraphLaunch", NULL);
    CUresult result = enter(&stream);

    if (result || !executable->nodes)
        return driver_leave(result);
    if (stream->capture)
        return driver_leave(ruin(stream->capture));
    for (const struct work *node = executable->nodes; node; node = node->next) {
        struct work work = *node;

        work.correlation = node->is_conditional ? 0 : correlation;
        work.graph = executable->id;
        work.begins_graph = node == executable->nodes;
        engine_queue(stream, &work);
    }
    engine_queue(stream, &(struct work){.kind = WORK_GRAPH_END,
                                        .correlation = correlation,
                                        .graph = executable->id});
    return driver_leave(result);
}

CUresult cuGraphDestroy(CUgraph graph)
{
    if (!graph)
        return CUDA_ERROR_INVALID_VALUE;
    free_nodes(graph->nodes);
    free_nodes(graph->body ? graph->body->nodes : NULL);
    free(graph->body);
    free(graph);
    return CUDA_SUCCESS;
}

CUresult cuGraphExecDestroy(CUgraphExec executable)
{
    if (!executable)
        return CUDA_ERROR_INVALID_VALUE;
    free_nodes(executable->nodes);
    free(executable);
    return CUDA_SUCCESS;
}
