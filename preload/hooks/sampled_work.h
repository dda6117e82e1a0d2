/* Reads from a call what work it gives the GPU, for when CUPTI is not there to tell. Any thread. */
#pragma once

#include "preload/hooks/submit.h"

/* Forwards a launch, copy or memset, and has it counted and perhaps timed. Inside the gate. */
CUresult sampled_work_submit(struct hooked_call *call, const struct origin *origin,
                             struct kernel_launch *kernel);
