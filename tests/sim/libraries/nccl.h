/*
 * A few functions of NCCL, for the simulated driver. No data moves and no rank waits for another:
 * a call's send buffer is taken for the nanoseconds that its kernel lasts. The tests build them.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>

enum { NCCL_HALF = 6, NCCL_FLOAT = 7, NCCL_INVALID_ARGUMENT = 4 };

struct nccl_id {
    char bytes[128];
};

struct nccl_communicator {
    int rank, size;
};

int ncclCommInitRankConfig(struct nccl_communicator **made, int size, struct nccl_id id, int rank,
                           const char *configuration);
int ncclCommSplit(const struct nccl_communicator *parent, int color, int key,
                  struct nccl_communicator **made, const char *configuration);
int ncclCommDestroy(struct nccl_communicator *communicator);
int ncclCommCount(const struct nccl_communicator *communicator, int *size);
int ncclCommUserRank(const struct nccl_communicator *communicator, int *rank);
int ncclGroupStart(void);
int ncclGroupEnd(void);
int ncclAllReduce(uint64_t ns, void *received, size_t count, int type, int operation,
                  const struct nccl_communicator *communicator, void *stream);
int ncclReduceScatter(uint64_t ns, void *received, size_t count, int type, int operation,
                      const struct nccl_communicator *communicator, void *stream);
int ncclSend(uint64_t ns, size_t count, int type, int peer,
             const struct nccl_communicator *communicator, void *stream);
int ncclRecv(uint64_t ns, size_t count, int type, int peer,
             const struct nccl_communicator *communicator, void *stream);
