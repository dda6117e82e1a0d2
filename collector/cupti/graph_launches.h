/*
 * Finds the launch behind work in a graph's conditional node. CUPTI gives such work its graph's id
 * and no call's, so it goes to the latest launch of that graph that had begun. Any thread.
 */
#pragma once

#include "collector/recording/thread.h"

/* Asked only when a graph is launched from another line, range or window than the last time. */
struct stream_probe {
    bool (*is_idle)(void *stream);
    /* Has the time stored once the stream's work so far is done. Returns false if it cannot. */
    bool (*note_arrival)(void *stream, _Atomic uint64_t *time);
};

/* Before the launch. */
void graph_launches_add(void *executable, void *stream, const struct origin *origin,
                        const struct stream_probe *probe);

/* For work that was running at `time`. If the answer is in doubt, the trace gets a note. */
bool graph_launches_find(uint32_t graph, uint64_t time, struct origin *origin);
