/* Calls of the simulated NCCL, as one of two ranks. */
#include "tests/e2e/programs/support.h"
#include "tests/sim/libraries/nccl.h"

#include <dlfcn.h>

static int rank(void)
{
    const char *number = getenv("OMPI_COMM_WORLD_RANK");

    return number && *number == '1';
}

static struct nccl_communicator *join(void)
{
    struct nccl_communicator *world;
    struct nccl_id id;

    memset(id.bytes, 'x', sizeof id.bytes);
    id.bytes[sizeof id.bytes - 1] = 'y';
    MUST(ncclCommInitRankConfig(&world, 2, id, rank(), "configured"));
    return world;
}

SCENARIO(calls)
{
    struct nccl_communicator *world = join(), *part;

    MUST(ncclCommSplit(world, 5, rank(), &part, "split"));
    for (int i = 0; i < 6; i++) {
        MUST(ncclAllReduce(MS, NULL, 1000, NCCL_FLOAT, 0, world, NULL)); /* line: reduce */
        MUST(ncclReduceScatter(MS, NULL, 10, NCCL_HALF, 0, part, NULL));
        MUST(ncclGroupStart());
        MUST(ncclSend(MS, 3, NCCL_FLOAT, 1, world, NULL));
        MUST(ncclRecv(MS, 5, NCCL_FLOAT, 1, world, NULL));
        MUST(ncclGroupEnd());
        support_kernels(inspect, 1);
    }
    printf("status %d\n", ncclAllReduce(MS, NULL, 0, 99, 0, NULL, NULL));
    MUST(ncclCommDestroy(part));
    MUST(ncclCommDestroy(world));
}

/* As XLA, XGBoost and ctypes reach the library. */
#define LOOKED_UP(name) ((__typeof__(name) *)(uintptr_t)dlsym(library, #name))

SCENARIO(looked_up)
{
    void *library = dlopen("libnccl.so.2", RTLD_NOW | RTLD_NOLOAD);
    struct nccl_communicator *world;
    struct nccl_id id;

    memset(id.bytes, 'x', sizeof id.bytes);
    id.bytes[sizeof id.bytes - 1] = 'y';
    MUST(LOOKED_UP(ncclCommInitRankConfig)(&world, 2, id, rank(), "configured"));
    for (int i = 0; i < 6; i++) {
        MUST(LOOKED_UP(ncclGroupStart)());
        MUST(LOOKED_UP(ncclAllReduce)(MS, NULL, 1000, NCCL_FLOAT, 0, world, NULL));
        MUST(LOOKED_UP(ncclGroupEnd)());
    }
    MUST(cuCtxSynchronize());
}

SCENARIO(replayed)
{
    struct nccl_communicator *world = join();
    CUstream stream = support_stream();
    CUgraphExec executable;
    CUgraph graph;

    MUST(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    MUST(ncclGroupStart());
    for (size_t count = 10; count <= 30; count += 10)
        MUST(ncclAllReduce(MS, NULL, count, NCCL_FLOAT, 0, world, stream)); /* line: captured */
    MUST(ncclGroupEnd());
    MUST(cuStreamEndCapture(stream, &graph));
    MUST(cuGraphInstantiateWithFlags(&executable, graph, 0));
    for (int i = 0; i < 7; i++)
        MUST(cuGraphLaunch(executable, stream));
    MUST(cuStreamSynchronize(stream));
}

/* Rank 1 has 10 ms of work that rank 0 spends in the collective. */
SCENARIO(late)
{
    struct nccl_communicator *world = join();

    for (int i = 0; i < 30; i++) {
        support_launch(inspect, 0, 0, 2 * MS, NULL);
        if (rank())
            support_launch(bump, 0, 0, 10 * MS, NULL);
        MUST(ncclAllReduce(rank() ? MS : 11 * MS, NULL, 1000, NCCL_FLOAT, 0, world, NULL));
    }
    MUST(cuCtxSynchronize());
}
