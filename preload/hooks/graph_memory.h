/*
 * The allocation and free nodes of graphs. They are noted as a graph is built, and recorded at each
 * of its launches. Any thread, inside a hook. A graph is used by one thread at a time, as CUDA
 * requires, but a capture may have several.
 */
#pragma once

#include "preload/driver/call.h"

/* A call on this capturing stream has just added the node. */
void graph_memory_captured_alloc(CUstream stream, CUdeviceptr address, uint64_t bytes);
void graph_memory_captured_free(CUstream stream, CUdeviceptr address);

struct ending_capture {
    uint64_t id;
    CUgraph graph;
};

/* Asked before a capture ends, and handed back afterwards. */
struct ending_capture graph_memory_capture_of(CUstream stream);
void graph_memory_capture_ended(struct ending_capture capture, bool has_graph);

void graph_memory_instantiated(CUgraphExec executable, CUgraph graph, uint64_t flags);
void graph_memory_launched(CUgraphExec executable);
