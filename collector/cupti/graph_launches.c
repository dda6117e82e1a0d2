#include "collector/cupti/graph_launches.h"

#include "collector/cupti/library.h"
#include "collector/recording/note.h"
#include "collector/recording/recorder.h"
#include "common/util/lock.h"

/* The driver queues about a thousand launches, so a much older one has finished. */
enum { REMEMBERED = 1 << 16, MOST_QUEUED = 4096 };

#define NOT_YET UINT64_MAX

struct graph_launch {
    struct origin origin;
    const void *stream;
    const _Atomic uint64_t *arrival; /* it did not begin before then; may be NULL */
    uint32_t graph;
    bool is_in_doubt; /* an earlier launch with another origin may run on after this call */
};

static struct lock lock;
static struct graph_launch launches[REMEMBERED];
static _Atomic uint64_t count, arrivals[REMEMBERED], arrival_count;

/* How many launches were made by this time. */
static uint64_t count_until(uint64_t low, uint64_t time)
{
    for (uint64_t high = count; low < high;) {
        uint64_t middle = low + (high - low) / 2;

        if (launches[middle % REMEMBERED].origin.time <= time)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static bool latest_begun(uint32_t graph, uint64_t time, struct graph_launch *found)
{
    if (!count || !lock_take(&lock))
        return false;

    uint64_t oldest = count > REMEMBERED ? count - REMEMBERED : 0;
    uint64_t end = count_until(oldest, time);
    bool is_found = false;

    for (uint64_t i = end; !is_found && i > oldest && end - i < MOST_QUEUED; i--) {
        const struct graph_launch *launch = &launches[(i - 1) % REMEMBERED];

        is_found = launch->graph == graph && (!launch->arrival || *launch->arrival <= time);
        if (is_found)
            *found = *launch;
    }
    lock_release(&lock);
    return is_found;
}

bool graph_launches_find(uint32_t graph, uint64_t time, struct origin *origin)
{
    static atomic_bool is_noted;
    struct graph_launch launch;
    bool is_found = latest_begun(graph, time, &launch);

    if ((!is_found || launch.is_in_doubt) && !atomic_exchange(&is_noted, true))
        note_write(NOTE_OTHER,
                   "some work in a graph's conditional node could not be matched with its launch, "
                   "so its line and range, and whether a window or cut includes it, may be wrong");
    if (is_found)
        *origin = launch.origin;
    return is_found;
}

static bool are_alike(const struct origin *a, const struct origin *b)
{
    return a->is_hidden == b->is_hidden &&
           (a->is_hidden || (a->stack == b->stack && a->scope == b->scope));
}

/* Launches of one graph run in turn, whichever their streams. */
static void part_from(const struct graph_launch *last, struct graph_launch *launch, void *stream,
                      const struct stream_probe *probe)
{
    if (last->arrival && *last->arrival == NOT_YET)
        launch->arrival = last->arrival;
    if (!last->is_in_doubt && are_alike(&last->origin, &launch->origin))
        return;
    launch->is_in_doubt = last->stream != stream;
    if (launch->is_in_doubt)
        return;

    _Atomic uint64_t *arrival = &arrivals[arrival_count++ % REMEMBERED];
    bool is_idle = probe->is_idle(stream);

    /* The last launch's work may have run between this call's start and the query. */
    *arrival = is_idle ? recorder_now() : NOT_YET;
    if (is_idle || probe->note_arrival(stream, arrival))
        launch->arrival = arrival;
    else
        launch->is_in_doubt = true;
}

void graph_launches_add(void *executable, void *stream, const struct origin *origin,
                        const struct stream_probe *probe)
{
    struct graph_launch launch = {*origin, stream}, last;

    if (!executable || !cupti.GetGraphExecId ||
        cupti.GetGraphExecId(executable, &launch.graph) != CUPTI_SUCCESS)
        return;
    if (latest_begun(launch.graph, NOT_YET, &last))
        part_from(&last, &launch, stream, probe);
    if (!lock_take(&lock))
        return;
    launches[count % REMEMBERED] = launch;
    count++;
    lock_release(&lock);
}
