/* Reads from a call what work it gives the GPU, for when CUPTI is not there to tell. Any thread. */
#pragma once

#include "collector/recording/thread.h"
#include "preload/deep/places.h"
#include "preload/driver/call.h"
#include "preload/light/work.h"

/* What a hook has already read from its call. */
struct submitted {
    struct light_launch launch;
    CUstream stream;
    bool may_start_early; /* by programmatic dependent launch; not read under --light */

    struct copy_end *target, *source; /* a copy has only these */
};

/* Forwards a launch, copy or memset, and has it counted and perhaps timed. Inside the interlock. */
CUresult sampled_work_submit(struct hooked_call *call, const struct origin *origin,
                             const struct submitted *work);
