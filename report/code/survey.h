/*
 * How often a whole launch runs each instruction, by the walks of a few of its warps. One thread at
 * a time.
 *
 * A loop that strides over the grid is too long to follow. But a larger grid does the same work, so
 * the launch is stretched until each warp goes round once or twice.
 */
#pragma once

#include "report/code/warp_walk.h"

struct survey {
    const struct gpu_function *function;
    struct record launch; /* with the stretched grid */
    double stretch;
    uint32_t rounds; /* of the walks' plan */
    struct warp_walks walks;
    const double *chances;   /* as in doubts.h */
    const bool *is_striding; /* for each instruction: the loop runs it */
};

/* `launch` is a RECORD_ARGUMENTS. NULL if a loop of any other kind goes to memory. */
const struct survey *survey_of(struct arena *arena, const struct gpu_function *function,
                               const struct record *launch);

/* For how many of the launch's visits to an instruction one of the walks' stands. */
double survey_weight(const struct survey *survey, uint32_t index);

/* How often the launch's warps run an instruction at the most. Infinity if it is not known. */
double survey_most_runs(const struct survey *survey, uint32_t index);

bool survey_leaves_multiprocessor(const struct sass_instruction *instruction);

/* How many of the function's loops have such an instruction. */
size_t survey_memory_loops(const struct gpu_function *function);
