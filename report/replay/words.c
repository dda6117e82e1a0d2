#include "report/replay/words.h"

#include <stddef.h>

const char *const api_names[API_COUNT] = {
    "unknown",
    "cudaMalloc",
    "cudaMallocPitch",
    "cudaMallocManaged",
    "cudaMallocHost",
    "cudaMallocAsync",
    "cuMemCreate",
    "cudaFree",
    "cudaFreeHost",
    "cudaFreeAsync",
    "cuMemRelease",
    "cudaMemcpy",
    "cudaMemcpyAsync",
    "cudaMemset",
    "cudaDeviceSynchronize",
    "cudaStreamSynchronize",
    "cudaEventSynchronize",
    "polling",
    "cudaEventRecord",
    "cudaStreamWaitEvent",
    "cudaGraphLaunch",
    "stream capture",
    "graph building",
    "query",
    "host registration",
    "creation",
    "configuration",
    "unloading",
    "cudaMallocArray",
    "cudaFreeArray",
    "MPI",
    "NCCL",
};
const char *const memory_names[MEMORY_KINDS] = {"device", "managed", "pinned"};
const char *const limit_names[LIMIT_KINDS] = {"stack", "printf", "heap"};
const char *const direction_names[DIRECTIONS] = {"htod", "dtoh", "dtod", "htoh", "peer", "memset"};
const char *const host_memory_names[HOST_MEMORIES] = {NULL, "pageable", "pinned", "managed"};
const char *const uvm_names[UVM_KINDS] = {"htod", "dtoh", "dtod", "cpu-fault", "gpu-fault"};
const char *const cause_names[UVM_CAUSES] = {"unknown",     "prefetch", "fault",
                                             "speculation", "eviction", "access-counters"};
const char *const span_names[SPAN_KINDS] = {"driver", "context", "load", "jit", "cuprof"};
