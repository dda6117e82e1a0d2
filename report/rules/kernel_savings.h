/* What the rules about the inside of a kernel share: whose it is, and what a faster one saves. */
#pragma once

#include "report/analyses/model.h"

/* What the best kernels reach of a unit's peak, and of the issue slots. */
#define BEST_UNIT_SHARE 0.9
#define BEST_ISSUE_SHARE 0.95

/* Whether the user wrote it. `line` is a frame inside it, or NULL with no line information. */
bool kernel_savings_is_users(const struct model *model, const struct kernel *kernel,
                             const struct frame *line);

/* The share of its time that the GPU needs just to start its blocks, whatever they do. */
double kernel_savings_starting_share(const struct model *model, const struct kernel *kernel);

/* What the run gains if the kernel takes `remaining` of its time, from 0 to 1, or that share. */
uint64_t kernel_savings_ns(const struct model *model, const struct kernel *kernel,
                           double remaining);

/* What it gains at most, however many kernels become faster. */
uint64_t kernel_savings_most_ns(const struct model *model);

/* The share of a warp's time that it would take with the multiprocessor to itself, by samples. */
double kernel_savings_own_pace(const struct model *model, const struct kernel *kernel);
