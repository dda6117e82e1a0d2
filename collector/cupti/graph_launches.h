/*
 * Finds the launch behind work in a graph's conditional node. CUPTI gives such work its graph's id
 * and no call's, so it goes to the latest launch of that graph before it began. Any thread.
 */
#pragma once

#include "collector/recording/thread.h"

struct graph_launch {
    struct origin origin;
    const void *stream;
    uint32_t graph;
    /* An earlier launch, from another line, range or window, may still have been running. */
    bool is_mixed;
};

/* Before the launch. `is_idle` is asked about the stream, and only where the answer matters. */
void graph_launches_add(void *executable, void *stream, const struct origin *origin,
                        bool (*is_idle)(void *stream));

bool graph_launches_find(uint32_t graph, uint64_t time, struct graph_launch *launch);
