#include "collector/cupti/graph_launches.h"

#include "collector/cupti/library.h"
#include "common/util/lock.h"

/* The driver queues about a thousand launches, so an older one has finished. */
enum { REMEMBERED = 1 << 16, MOST_QUEUED = 1024 };

static struct lock lock;
static struct graph_launch launches[REMEMBERED];
static _Atomic uint64_t count;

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

bool graph_launches_find(uint32_t graph, uint64_t time, struct graph_launch *launch)
{
    if (!count || !lock_take(&lock))
        return false;

    uint64_t oldest = count > REMEMBERED ? count - REMEMBERED : 0;
    uint64_t end = count_until(oldest, time);
    bool is_found = false;

    for (uint64_t i = end; !is_found && i > oldest && end - i < MOST_QUEUED; i--) {
        is_found = launches[(i - 1) % REMEMBERED].graph == graph;
        if (is_found)
            *launch = launches[(i - 1) % REMEMBERED];
    }
    lock_release(&lock);
    return is_found;
}

static bool are_alike(const struct origin *a, const struct origin *b)
{
    return a->is_hidden == b->is_hidden &&
           (a->is_hidden || (a->stack == b->stack && a->scope == b->scope));
}

void graph_launches_add(void *executable, void *stream, const struct origin *origin,
                        bool (*is_idle)(void *stream))
{
    struct graph_launch launch = {*origin, stream}, last;

    if (!executable || !cupti.GetGraphExecId ||
        cupti.GetGraphExecId(executable, &launch.graph) != CUPTI_SUCCESS)
        return;
    launch.is_mixed = graph_launches_find(launch.graph, UINT64_MAX, &last) &&
                      (last.is_mixed || !are_alike(&last.origin, origin)) &&
                      (last.stream != stream || !is_idle(stream));
    if (!lock_take(&lock))
        return;
    launches[count % REMEMBERED] = launch;
    count++;
    lock_release(&lock);
}
