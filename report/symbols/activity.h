/* What a thread is doing, as far as its stack tells. */
#pragma once

#include "report/symbols/stacks.h"

/* Digests hold these numbers, so they are part of the trace format: append, never reorder. */
enum activity {
    DOING_GPU_WORK,
    DOING_HOST_CODE,
    DOING_UNSAMPLED, /* something on the host, known only by the call that followed */
    DOING_FILE_IO,
    DOING_COMPILING,
    DOING_SLEEP,
    DOING_LOCK_WAIT,
    DOING_PEER_WAIT,
    DOING_OTHER_WAIT,
    DOING_MPI,
    DOING_CUDA_CALL,
    DOING_LAUNCHING,
    DOING_QUEUED, /* the work was handed over in time, and the GPU had not begun it */
    DOING_PROGRAM_LOAD,
    DOING_IMPORTS,
    DOING_CUDA_START,
    DOING_MPI_START,
    DOING_LOADING,
    DOING_EXIT,
    DOING_CUPROF,
    DOING_UNEXPLAINED,
    DOING_COMMUNICATION, /* in a recorded call of MPI, or a kernel of NCCL's */
    DOING_RANK_WAIT,     /* the part of that before the other ranks came */
    DOING_TURN_WAIT,     /* its GPU works for another process of the job */
    ACTIVITIES
};

enum activity activity_of(const struct frames *frames, enum host_state state);

/* The compiler at work in this stack, or NULL. */
const char *activity_compiler(const struct frames *frames);

/* The framework's own wait for the GPU that this stack is in, by its name in Python, or NULL. */
const char *activity_framework_wait(const struct frames *frames);

/* Whether a line of the user's works through a framework whose waits show only in samples. */
bool activity_hides_waits(const struct location *location);

/* The function of CUDA or of a GPU library that the program called, or such a wait, or NULL. */
const char *activity_entry_point(const struct frames *frames);

/* Whether such a function makes or ends a handle or a plan. */
bool activity_is_set_up(const char *entry_point);
bool activity_is_in_data_loader(const struct frames *frames);

/* Whether a library on top of JAX is making a model's first weights, or an optimizer's state. */
bool activity_is_initializing(const struct frames *frames);
