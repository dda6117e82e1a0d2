/* What the simulated driver tells the simulated CUPTI and NVML. */
#pragma once

#include <cuda.h>
#include <stdbool.h>
#include <stdint.h>
#include <time.h>

enum { HOST = -1, NOWHERE = -2 };

enum memory { PAGEABLE, PINNED, DEVICE, MANAGED };
enum work_kind { WORK_KERNEL, WORK_COPY, WORK_FILL, WORK_PREFETCH, WORK_HOST, WORK_GRAPH_END };

struct side {
    uint64_t address;
    enum memory memory;
    int device;
};

struct work {
    struct work *prev, *next;
    enum work_kind kind;
    CUstream stream;
    uint64_t serial, ticket, start, end;
    uint32_t device, context, stream_id, correlation, graph;
    uint64_t node; /* its id in a graph, which serves as its handle too */
    bool begins_graph, is_conditional;

    struct side target, source;
    uint64_t bytes, ns;
    const char *name;
    unsigned grid[3], block[3], shared;
    uint32_t value, element;
    CUhostFn function;
    void *argument;
};

struct paging {
    enum { PAGING_MOVE, PAGING_PREFETCH, PAGING_HOST_FAULT, PAGING_GPU_FAULT } kind;
    uint64_t start, end, address, value;
    int from, to;
};

struct observer {
    /* These run the client's code, so the driver calls them without its lock. */
    void (*called)(const char *function, uint32_t correlation, const char *kernel);
    void (*context_changed)(CUcontext context, bool is_new);
    void (*module_loaded)(CUcontext context);

    /* These come with the lock held. `queued` gives the work its ticket. */
    uint64_t (*queued)(const struct work *work);
    void (*finished)(const struct work *work);
    void (*paged)(const struct paging *paging);
    void (*node_made)(uint64_t node, uint64_t original); /* 0 unless it is a copy */
};

/* A GPU's time so far in kernels that only read their data, and in those that add to it. */
struct worked {
    uint64_t reading_ns, adding_ns;
};

/* cuprof labels a run as simulated when it finds this symbol. */
extern struct simulated_driver {
    const struct observer *_Atomic observer;
    void (*describe)(CUcontext context, uint32_t *device, uint32_t *id);
    uint32_t (*graph_id)(CUgraphExec executable);
    struct worked (*worked)(uint32_t device);
} simulated_driver;

/* Wall time, as CUPTI's own clock is, so that cuprof has an offset to correct. */
static inline uint64_t simulated_now(void)
{
    struct timespec now;

    clock_gettime(CLOCK_REALTIME, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}
