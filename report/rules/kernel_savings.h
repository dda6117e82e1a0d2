/* What the rules about the inside of a kernel share: whose it is, and what a faster one saves. */
#pragma once

#include "report/analyses/model.h"

/* Whether the user wrote it. `line` is a frame inside it, or NULL with no line information. */
bool kernel_savings_is_users(const struct model *model, const struct kernel *kernel,
                             const struct frame *line);

/* What the run gains if the kernel takes `remaining` of its time, from 0 to 1. */
uint64_t kernel_savings_ns(const struct model *model, const struct kernel *kernel,
                           double remaining);

/* What it gains at most, however many kernels become faster. */
uint64_t kernel_savings_most_ns(const struct model *model);
