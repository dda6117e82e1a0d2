#include "tests/sim/libraries/nccl.h"

#include <cuda.h>
#include <stdio.h>
#include <stdlib.h>

static struct {
    int depth;
    const char *kernel;
    uint64_t ns;
    void *stream;
} group;

static int make(struct nccl_communicator **made, int rank, int size)
{
    *made = malloc(sizeof **made);
    if (*made)
        **made = (struct nccl_communicator){rank, size};
    return !*made;
}

int ncclCommInitRankConfig(struct nccl_communicator **made, int size, struct nccl_id id, int rank,
                           const char *configuration)
{
    printf("%d %.128s %d %s\n", size, id.bytes, rank, configuration);
    return make(made, rank, size);
}

int ncclCommSplit(const struct nccl_communicator *parent, int color, int key,
                  struct nccl_communicator **made, const char *configuration)
{
    printf("%d %d %s\n", color, key, configuration);
    return make(made, key, parent->size);
}

int ncclCommDestroy(struct nccl_communicator *communicator)
{
    free(communicator);
    return 0;
}

int ncclCommCount(const struct nccl_communicator *communicator, int *size)
{
    *size = communicator->size;
    return 0;
}

int ncclCommUserRank(const struct nccl_communicator *communicator, int *rank)
{
    *rank = communicator->rank;
    return 0;
}

int ncclGroupStart(void)
{
    group.depth++;
    return 0;
}

int ncclGroupEnd(void)
{
    static CUmodule module;
    const char *kernel = group.kernel;
    uint64_t none = 0;
    CUfunction function;

    if (--group.depth || !kernel)
        return 0;
    group.kernel = NULL;
    return (!module && cuModuleLoadData(&module, "// NCCL")) ||
           cuModuleGetFunction(&function, module, kernel) ||
           cuLaunchKernel(function, 2, 1, 1, 512, 1, 1, 0, group.stream,
                          (void *[]){&none, &none, &group.ns}, NULL);
}

static int queue(const char *kernel, uint64_t ns, const struct nccl_communicator *communicator,
                 void *stream)
{
    if (!communicator)
        return NCCL_INVALID_ARGUMENT;
    ncclGroupStart();
    group.kernel = kernel;
    group.ns = ns;
    group.stream = stream;
    return ncclGroupEnd();
}

int ncclAllReduce(uint64_t ns, void *received, size_t count, int type, int operation,
                  const struct nccl_communicator *communicator, void *stream)
{
    printf("%p %zu %d %d\n", received, count, type, operation);
    return queue("ncclDevKernel_AllReduce", ns, communicator, stream);
}

int ncclReduceScatter(uint64_t ns, void *received, size_t count, int type, int operation,
                      const struct nccl_communicator *communicator, void *stream)
{
    printf("%p %zu %d %d\n", received, count, type, operation);
    return queue("ncclDevKernel_ReduceScatter", ns, communicator, stream);
}

int ncclSend(uint64_t ns, size_t count, int type, int peer,
             const struct nccl_communicator *communicator, void *stream)
{
    printf("%zu %d %d\n", count, type, peer);
    return queue("ncclDevKernel_SendRecv", ns, communicator, stream);
}

int ncclRecv(uint64_t ns, size_t count, int type, int peer,
             const struct nccl_communicator *communicator, void *stream)
{
    printf("%zu %d %d\n", count, type, peer);
    return queue("ncclDevKernel_SendRecv", ns, communicator, stream);
}
