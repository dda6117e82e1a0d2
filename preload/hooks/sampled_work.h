/* Reads from a call what work it gives the GPU, for when CUPTI is not there to tell. Any thread. */
#pragma once

#include "collector/recording/thread.h"
#include "preload/driver/call.h"
#include "preload/light/work.h"

/* Work that may come again. A copy has only `usual`. */
struct repeatable {
    struct light_launch launch;
    CUstream stream;
    bool may_start_early;     /* by programmatic dependent launch; not read under --light */
    struct light_usual usual; /* filled in if the work is recorded without CUPTI */
};

/* Forwards a launch, copy or memset, and has it counted and perhaps timed. Inside the gate. */
CUresult sampled_work_submit(struct hooked_call *call, const struct origin *origin,
                             struct repeatable *repeatable);
