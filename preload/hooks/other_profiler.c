#include "preload/hooks/other_profiler.h"

#include "collector/cupti/flusher.h"
#include "common/util/clock.h"
#include "preload/driver/contexts.h"
#include "preload/driver/gate.h"
#include "preload/hooks/hooks.h"
#include "preload/light/timers.h"

#include <stdatomic.h>

/* The two waits and the last flush together must fit into the time for which work is held. */
#define SUBMIT_PATIENCE_NS NS_PER_S
#define IDLE_PATIENCE_NS (2 * NS_PER_S)
#define HOLD_NS (8 * NS_PER_S)

static atomic_bool has_graphs;

void other_profiler_note_graph(void)
{
    if (!has_graphs)
        has_graphs = true;
}

/* After cuptiFinalize, launches have failed with error 719 in a program that had traced a graph. */
static const char *check_hold(void)
{
    if (has_graphs)
        return "the program uses CUDA graphs";
    return gate_has_held() ? NULL : "new GPU work could not be held back for long enough";
}

static const char *begin_hold(void)
{
    static const char busy[] = "the GPU was busy";

    if (has_graphs)
        return check_hold();
    if (!gate_close(SUBMIT_PATIENCE_NS, HOLD_NS))
        return busy;
    if (contexts_are_idle(IDLE_PATIENCE_NS)) {
        timers_pause();
        return NULL;
    }
    gate_open();
    return busy;
}

static void end_hold(void)
{
    timers_resume();
    gate_open();
}

CUresult hook_cupti(struct hooked_call *call)
{
    static const struct gpu_hold hold = {begin_hold, check_hold, end_hold};

    flusher_step_aside(&hold);
    return call_forward(call);
}
