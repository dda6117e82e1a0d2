/* A trace has the time at which a launching call began, and not its length. */
#include "report/exports/perfetto/parts.h"
#include "report/views/events.h"

/* The kernels of one graph share a launch, which gets one arrow, to the first of them. */
static bool is_new_graph(struct perfetto_launches *launches, struct tracks *tracks, uint64_t thread,
                         uint64_t correlation)
{
    void **slot = map_slot(&launches->last_by_thread, &tracks->arena, &thread, sizeof thread);
    bool is_new = (uintptr_t)*slot != correlation + 1;

    *slot = (void *)(uintptr_t)(correlation + 1);
    return is_new;
}

uint64_t perfetto_on_work(struct perfetto_launches *launches, struct tracks *tracks,
                          struct profile *profile, const struct record *work)
{
    /* Kernels and copies start with the same fields. */
    const struct record_kernel *shared = &work->kernel;
    uint64_t thread =
        catalog_get(&profile->replay->catalog, RECORD_QUEUE, shared->queue)->queue.thread;
    bool is_graph = (work->type == RECORD_KERNEL ? work->kernel.flags : work->copy.flags) &
                    (WORK_IN_GRAPH | WORK_WHOLE_GRAPH);

    if (!shared->lead || (is_graph && !is_new_graph(launches, tracks, thread, shared->correlation)))
        return 0;

    uint64_t time = since(shared->lead, work->time);
    uint64_t track = thread ? tracks_find(tracks, thread, "launches")
                            : tracks_find(tracks, NO_THREAD, "launches");

    tracks_open(tracks, (struct track_event){"X",
                                             "launch",
                                             is_graph ? "graph" : event_name(profile, work),
                                             track,
                                             {time, time},
                                             ++tracks->last_arrow,
                                             true});
    tracks_close(tracks);
    return tracks->last_arrow;
}
