/* What XLA's own functions and NVTX ranges mean. */
#pragma once

#include "report/util/arena.h"

#include <stdbool.h>

enum xla_range {
    XLA_NONE,    /* another's range */
    XLA_RUN,     /* a run of a function that the program compiled */
    XLA_PART,    /* one operation of a run or of a trial */
    XLA_COMPILE, /* a stage of compiling, or a trial of the autotuner */
};

enum xla_range xla_range_of(const char *name);

/* "jit_step (XLA)" for the range of a run, whose own name is too long for a table. Else NULL. */
const char *xla_range_words(struct arena *arena, const char *name);

/* Whether the function tries out kernels to choose among them. This and the next take NULL. */
bool xla_is_tuner(const char *function);

/* Whether the function is where each thread of XLA's pools begins. */
bool xla_is_thread_start(const char *function);
