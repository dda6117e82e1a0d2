/* GPU work that no launch on the host stands for. */
#include "tests/e2e/programs/support.h"

#include <nvtx3/nvToolsExt.h>

/* The host waits for each kernel, and then dawdles. */
SCENARIO(waits_for_each)
{
    for (int i = 0; i < 30; i++) {
        support_launch(support_is("bump") ? bump : inspect, 0, 0, 2 * MS, NULL);
        MUST(cuCtxSynchronize());
        support_sleep(2);
    }
}

#if CUDA_VERSION >= 12030
/* A launch runs 2 kernels, both inside a conditional node. */
static CUgraphExec make_conditional(CUstream stream)
{
    CUgraphNodeParams branch = {CU_GRAPH_NODE_TYPE_CONDITIONAL};
    CUgraphExec executable;
    CUgraph graph, body;
    CUgraphNode node;

    MUST(cuGraphCreate(&graph, 0));
    MUST(cuGraphConditionalHandleCreate(&branch.conditional.handle, graph, context, 1,
                                        CU_GRAPH_COND_ASSIGN_DEFAULT));
    branch.conditional.type = CU_GRAPH_COND_TYPE_IF;
    branch.conditional.size = 1;
    branch.conditional.ctx = context;
    MUST(cuGraphAddNode_v2(&node, graph, NULL, NULL, 0, &branch));
    MUST(cuStreamBeginCaptureToGraph(stream, branch.conditional.phGraph_out[0], NULL, NULL, 0,
                                     CU_STREAM_CAPTURE_MODE_GLOBAL));
    support_launch(bump, 0, 0, 10 * MS, stream);
    support_launch(inspect, 0, 0, MS, stream);
    MUST(cuStreamEndCapture(stream, &body));
    MUST(cuGraphInstantiateWithFlags(&executable, graph, 0));
    return executable;
}

static void CUDA_CB do_nothing(void *unused)
{
    (void)unused;
}

/* The ranges hold 1, 2 and 3 launches, and end before those have run unless the host waits. */
SCENARIO(conditional)
{
    const char *const names[] = {"first", "second", "third"};
    CUstream stream = support_stream();
    CUgraphExec executable = make_conditional(stream);

    if (support_is("host_function"))
        MUST(cuLaunchHostFunc(stream, do_nothing, NULL));
    for (int i = 0; i < 3; i++) {
        nvtxRangePushA(names[i]);
        for (int launch = 0; launch <= i; launch++)
            MUST(cuGraphLaunch(executable, stream)); /* line: conditional */
        nvtxRangePop();
        if (support_is("waited"))
            MUST(cuStreamSynchronize(stream));
    }
    MUST(cuStreamSynchronize(stream));
}
#endif
