/* What XLA's own frames and NVTX ranges mean. */
#pragma once

#include "report/symbols/stacks.h"

enum xla_range {
    XLA_NONE,    /* another's range */
    XLA_RUN,     /* a run of a function that the program compiled */
    XLA_PART,    /* one operation of a run or of a trial */
    XLA_COMPILE, /* a stage of compiling, or a trial of the autotuner */
};

enum xla_range xla_range_of(const char *name);

/* "jit_step (XLA)" for the range of a run, whose own name is too long for a table. Else NULL. */
const char *xla_range_words(struct arena *arena, const char *name);

/* Whether the frame tries out kernels to choose among them. */
bool xla_is_tuner(const struct frame *frame);

/* Whether the frame is where each thread of XLA's pools begins. */
bool xla_is_thread_start(const struct frame *frame);

/* Whether a library on top of JAX is making a model's first weights, or an optimizer's state. */
bool xla_is_initializing(const struct frames *frames);
