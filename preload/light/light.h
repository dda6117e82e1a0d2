/*
 * Records GPU work without CUPTI: all of it is counted from the hooks, and a sample is timed with
 * events. It serves --light, and any run in which CUPTI cannot trace. Any thread, inside a hook.
 */
#pragma once

#include "collector/recording/thread.h"
#include "preload/light/work.h"

#include <cuda.h>

bool light_is_on(void);

/* One call that gives the GPU work. The caller fills in what the call and its origin say. */
struct light_call {
    struct light_work work;
    struct light_launch launch;
    CUstream stream;
    uint64_t shape_key;
    bool may_start_early; /* before the kernel ahead of it has ended */
};

/* Around the driver's call, inside the interlock. The stream is not being captured. */
void light_before(struct light_call *call);
void light_after(struct light_call *call, CUresult result);

/* The handle of a stream, kernel or context may now mean another one. */
void light_forget_handles(void);

/* After light_after: a further part of the same batch of copies. */
void light_add_part(const struct light_call *call, const struct light_work *part);

/* A wait that began at `start_ns` has succeeded. */
void light_note_wait(bool is_for_context, CUstream stream, uint64_t start_ns);

/* The program has recorded an event of its own. */
void light_note_event(CUstream stream);

/* Around a call that may end a context, whose events would go with it. */
void light_before_context_end(void);
void light_after_context_end(void);

/* Any thread. Each waits, with a limit, until finished work is in the trace. */
void light_flush(void);
void light_stop(uint64_t patience_ns);
